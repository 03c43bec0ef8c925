#include "report/http/http.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/keyvalq_struct.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "report/folder/json_out.h"
#include "report/http/api.h"
#include "report/http/http_access.h"
#include "report/http/http_clients.h"
#include "report/http/http_events.h"
#include "report/http/http_pages.h"
#include "report/http/metrics.h"
#include "report/http/page.h"
#include "report/text/message.h"
#include "report/text/text.h"

enum {
	HTTP_ACCEPTED = 202,
	HTTP_UNAUTHORIZED = 401,
	HTTP_REFUSED = 403,
	HTTP_CONFLICT = 409,

	MAX_HEADERS_SIZE = 64 * 1024,
	MAX_BODY_SIZE = 1024 * 1024, /* a key */
	IDLE_SECONDS = 30,
	POLL_SECONDS = 1,
	/* How long the clients of event streams get to fetch the last sample before the server
	 * goes. */
	LINGER_US = 1000 * 1000,
	/* However the pages behave, it goes after this. */
	MAX_LINGER_US = 5 * 1000 * 1000,
	LINGER_STEP_US = 20 * 1000,
};

struct http {
	struct http_options options;
	struct http_access access;
	struct event_base *base;
	struct evhttp *server;
	struct event *wake_event, *tick_event;
	int wake_fd;
	atomic_bool stopping;
	pthread_t thread;
	bool started;

	/* The server's thread alone uses these. */
	struct run_reader *run;
	struct http_clients clients;
	struct http_events events;
	struct http_pages pages;
	uint32_t instance;  /* random, so that a page can tell another server on the same port */
	uint64_t version;   /* counts the events */
	int64_t stopped_us; /* when the last event was sent, or 0 */
	GError *failure;    /* why the folder could not be read the last time */
	char *news;         /* the last event */
};

static void free_text(const void *bytes, size_t size G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
	g_free((void *)bytes);
}

/* Takes over the body. */
static void reply(struct evhttp_request *request, int status, const char *type, GString *body)
{
	size_t size = body->len;
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
	evhttp_add_header(headers, "Content-Type", type);
	if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD) {
		evhttp_add_header(headers, "Content-Length", text_printf("%zu", size).text);
		size = 0;
	}
	evbuffer_add_reference(evhttp_request_get_output_buffer(request),
			       g_string_free(body, FALSE), size, free_text, NULL);
	evhttp_send_reply(request, status, NULL, NULL);
}

static void refuse(struct evhttp_request *request, int status, const char *why)
{
	GString *body = g_string_new("{\"error\":");
	json_out_text(body, why);
	reply(request, status, "application/json", g_string_append(body, "}\n"));
}

static bool parse_number(struct evkeyvalq *parameters, const char *name, uint64_t *number)
{
	const char *text = evhttp_find_header(parameters, name);
	guint64 value = 0;
	bool valid = !text || g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT64, &value, NULL);
	*number = value;
	return valid;
}

static void serve_document(struct http *http, struct evhttp_request *request,
			   const struct api_route *route, struct evkeyvalq *parameters)
{
	struct api_query query = {
		.by = evhttp_find_header(parameters, "by"),
		.live = http->options.want_census && !http->stopping,
	};
	if (!parse_number(parameters, "after", &query.after) ||
	    !parse_number(parameters, "sample", &query.sample)) {
		refuse(request, HTTP_BADREQUEST, "after and sample take a sample's number");
		return;
	}
	g_autoptr(GError) error = NULL;
	g_autoptr(GString) body = g_string_new(NULL);
	if (route->write(body, http->run, &query, &error))
		reply(request, HTTP_OK, "application/json", g_steal_pointer(&body));
	else
		refuse(request, error_is(error, ERROR_USAGE) ? HTTP_NOTFOUND : HTTP_INTERNAL,
		       error->message);
}

static bool has_parameter(struct evkeyvalq *parameters, const char *name, const char *value)
{
	return g_strcmp0(evhttp_find_header(parameters, name), value) == 0;
}

/* What the asking page lacks. If that is nothing and it `may_wait`, the answer is put off. */
static void serve_update(struct http *http, struct evhttp_request *request,
			 struct evkeyvalq *parameters, bool may_wait)
{
	struct api_query query = {.live = http->options.want_census && !http->stopped_us};
	uint64_t version, page;
	if (!parse_number(parameters, "after", &query.after) ||
	    !parse_number(parameters, "version", &version) ||
	    !parse_number(parameters, "page", &page)) {
		refuse(request, HTTP_BADREQUEST, "after, version and page take a number");
		return;
	}
	const char *started = json_string_value(json_object_get(http->run->description, "started"));
	struct short_text origin =
		text_printf("%08x%08x", http->instance, g_str_hash(started ?: ""));
	bool is_same_run = has_parameter(parameters, "origin", origin.text);
	bool has_news = !is_same_run || version != http->version;
	if (!has_news && may_wait && !http->stopped_us) {
		g_queue_push_tail(&http->pages.waiting, request);
		return;
	}
	GString *body = g_string_new(NULL);
	g_string_printf(body, "{\"origin\":\"%s\",\"version\":%" PRIu64 ",\"last\":%s", origin.text,
			http->version, http->stopped_us ? "true" : "false");
	if (has_news) {
		g_autofree char *folder = g_canonicalize_filename(http->run->folder, NULL);
		json_out_text(g_string_append(body, ",\"folder\":"), folder);
		query.after = is_same_run ? query.after : 0;
		api_append_all(g_string_append_c(body, ','), http->run, query);
	}
	if (page)
		http_pages_answer(&http->pages, page, request, http->stopped_us);
	reply(request, HTTP_OK, "application/json", g_string_append_c(body, '}'));
}

static void answer_waiting_pages(struct http *http)
{
	for (struct evhttp_request *request; (request = g_queue_pop_head(&http->pages.waiting));) {
		struct evkeyvalq parameters;
		evhttp_parse_query_str(evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request)),
				       &parameters);
		if (http->failure)
			refuse(request, HTTP_INTERNAL, http->failure->message);
		else
			serve_update(http, request, &parameters, false);
		evhttp_clear_headers(&parameters);
	}
}

static void serve_get(struct http *http, struct evhttp_request *request, const char *path,
		      struct evkeyvalq *parameters)
{
	const struct api_route *route =
		g_str_has_prefix(path, "/api/") ? api_find_route(path + strlen("/api/")) : NULL;
	g_autoptr(GString) body = g_string_new(NULL);
	bool metrics = strcmp(path, "/metrics") == 0;
	bool update = strcmp(path, "/api/update") == 0;
	if (http->failure && (route || metrics || update)) {
		refuse(request, HTTP_INTERNAL, http->failure->message);
	} else if (update) {
		serve_update(http, request, parameters, true);
	} else if (route) {
		serve_document(http, request, route, parameters);
	} else if (strcmp(path, "/") == 0 || strcmp(path, "/index.html") == 0) {
		page_append_empty(body);
		reply(request, HTTP_OK, "text/html; charset=utf-8", g_steal_pointer(&body));
	} else if (metrics) {
		metrics_append(body, http->run);
		reply(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
		      g_steal_pointer(&body));
	} else if (strcmp(path, "/api/events") != 0) {
		refuse(request, HTTP_NOTFOUND,
		       "there is nothing at this path; try /, /metrics or /api/run");
	} else if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD) {
		reply(request, HTTP_OK, "text/event-stream", g_steal_pointer(&body));
	} else if (!http_events_open(&http->events, request, http->news)) {
		refuse(request, HTTP_SERVUNAVAIL, "too many event streams are open; close some");
	}
}

static char *body_of(struct evhttp_request *request)
{
	struct evbuffer *input = evhttp_request_get_input_buffer(request);
	size_t size = evbuffer_get_length(input);
	char *text = g_malloc0(size + 1);
	evbuffer_remove(input, text, size);
	return text;
}

static void serve_post(struct http *http, struct evhttp_request *request, const char *path)
{
	const struct http_options *options = &http->options;
	bool holders = strcmp(path, "/api/holders") == 0;
	if (!holders && strcmp(path, "/api/census") != 0) {
		refuse(request, HTTP_BADMETHOD, "only /api/census and /api/holders take a POST");
		return;
	}
	if (!options->want_census || http->stopping) {
		refuse(request, HTTP_CONFLICT, "this run is a recording, and takes no samples");
		return;
	}
	g_autofree char *key = body_of(request);
	if (holders && options->want_holders)
		options->want_holders(options->context, key);
	else
		options->want_census(options->context);
	reply(request, HTTP_ACCEPTED, "application/json", g_string_new("{}\n"));
}

static void on_request(struct evhttp_request *request, void *context)
{
	struct http *http = context;
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request), parameters;
	evhttp_add_header(headers, "Cache-Control", "no-store");
	evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
	evhttp_add_header(headers, "X-Frame-Options", "DENY");

	const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
	const char *path = evhttp_uri_get_path(uri), *query = evhttp_uri_get_query(uri);
	if (evhttp_parse_query_str(query ? query : "", &parameters) != 0 || !path) {
		refuse(request, HTTP_BADREQUEST, "the address is malformed");
	} else if (!http_access_knows_host(&http->access, request)) {
		refuse(request, HTTP_REFUSED,
		       "unknown host name; use an address, or list it in HEAPCENSUS_HTTP_HOSTS");
	} else if (!http_access_has_token(&http->access, request,
					  evhttp_find_header(&parameters, "token"))) {
		evhttp_add_header(headers, "WWW-Authenticate", "Bearer");
		refuse(request, HTTP_UNAUTHORIZED,
		       "the token is missing or wrong; use the address that heapcensus printed");
	} else {
		http_clients_trust(&http->clients, request);
		enum evhttp_cmd_type method = evhttp_request_get_command(request);
		if (method == EVHTTP_REQ_POST)
			serve_post(http, request, path);
		else if (method == EVHTTP_REQ_GET || method == EVHTTP_REQ_HEAD)
			serve_get(http, request, path, &parameters);
		else
			refuse(request, HTTP_BADMETHOD, "only GET, HEAD and POST are served");
	}
	evhttp_clear_headers(&parameters);
}

/* Reads what is new in the folder, and tells the open pages if there was anything. */
static void refresh(struct http *http)
{
	const struct run_reader *run = http->run;
	g_clear_error(&http->failure);
	if (!run_reader_update(http->run, &http->failure))
		message_say_once("the page is out of date: %s", http->failure->message);
	bool ended = recorded_run_has_ended(run);
	char *news = g_strdup_printf("event: %s\ndata: {\"sample\":%" PRIu64 ",\"marks\":%" PRIu64
				     ",\"ended\":%s}\n\n",
				     http->stopped_us ? "end" : "update", run->last_number,
				     run->mark_count, ended ? "true" : "false");
	if (g_strcmp0(news, http->news) != 0) {
		http->version++;
		http_events_send(&http->events, news);
		answer_waiting_pages(http);
	}
	g_free(http->news);
	http->news = news;
}

static void on_wake(int fd, short what, void *context)
{
	struct http *http = context;
	eventfd_t count;
	if (what & EV_READ)
		eventfd_read(fd, &count);
	if (http->stopping) {
		http->stopped_us = g_get_monotonic_time();
		event_del(http->wake_event);
		event_add(http->tick_event, &(struct timeval){.tv_usec = LINGER_STEP_US});
	}
	refresh(http);
}

static void on_tick(int fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *context)
{
	struct http *http = context;
	answer_waiting_pages(http);
	if (!http->stopped_us)
		return;
	int64_t lingered = g_get_monotonic_time() - http->stopped_us;
	bool is_awaited = http_pages_are_awaited(&http->pages) ||
			  (http->events.streams.length > 0 && lingered < LINGER_US);
	if (!is_awaited || lingered > MAX_LINGER_US)
		event_base_loopbreak(http->base);
}

static void *serve(void *context)
{
	struct http *http = context;
	refresh(http);
	event_base_dispatch(http->base);
	http_events_close(&http->events);
	return NULL;
}

/* Signals are for the main loop; and with SIGPIPE blocked a closed socket is a mere error. */
static bool start_thread(struct http *http)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&http->thread, NULL, serve, http);
	http->started = errno == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return http->started;
}

static bool start(struct http *http, int listener)
{
	http->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	http->base = http->wake_fd < 0 ? NULL : event_base_new();
	http->server = http->base ? evhttp_new(http->base) : NULL;
	if (!http->server || evhttp_accept_socket(http->server, listener) != 0) {
		close(listener);
		return false;
	}
	evhttp_set_allowed_methods(http->server, UINT16_MAX);
	evhttp_set_max_headers_size(http->server, MAX_HEADERS_SIZE);
	evhttp_set_max_body_size(http->server, MAX_BODY_SIZE);
	evhttp_set_timeout(http->server, IDLE_SECONDS);
	evhttp_set_gencb(http->server, on_request, http);
	http_clients_watch(&http->clients, http->server, http->base);

	struct timeval poll = {.tv_sec = POLL_SECONDS};
	http->wake_event =
		event_new(http->base, http->wake_fd, EV_READ | EV_PERSIST, on_wake, http);
	event_add(http->wake_event, http->options.want_census ? NULL : &poll);
	http->tick_event = event_new(http->base, -1, EV_PERSIST, on_tick, http);
	event_add(http->tick_event, &poll);
	return start_thread(http);
}

struct http *http_create(const struct http_options *options, GError **error)
{
	OWNED(http) http = g_new0(struct http, 1);
	http->options = *options;
	http->wake_fd = -1;
	http->instance = g_random_int();
	http->run = options->run ? options->run : run_reader_create(options->folder);
	int listener = http_access_listen(&http->access, options->address, error);
	if (listener < 0)
		return NULL;
	if (!start(http, listener)) {
		error_set_errno(error, "cannot start serving the page");
		return NULL;
	}
	return g_steal_pointer(&http);
}

void http_destroy(struct http *http)
{
	if (http->started) {
		http->stopping = true;
		http_notify(http);
		pthread_join(http->thread, NULL);
	}
	g_clear_pointer(&http->wake_event, event_free);
	g_clear_pointer(&http->tick_event, event_free);
	g_clear_pointer(&http->server, evhttp_free);
	http_clients_release(&http->clients);
	g_clear_pointer(&http->base, event_base_free);
	if (http->wake_fd >= 0)
		close(http->wake_fd);
	run_reader_destroy(http->run);
	http_access_release(&http->access);
	g_clear_error(&http->failure);
	g_free(http->news);
	g_free(http);
}

const char *http_url(const struct http *http)
{
	return http->access.url;
}

void http_notify(struct http *http)
{
	eventfd_write(http->wake_fd, 1);
}
