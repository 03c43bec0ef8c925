#include "source/client.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "source/decoder.h"
#include "source/file_cache.h"
#include "source/kind.h"
#include "source/requests.h"

enum {
	/* The stub may be serving other daemons first, or waiting for a runtime's collection. */
	TURN_PATIENCE_MS = 5 * 60 * 1000,
	MAX_QUEUED_EVENTS = 1 << 16,
	MAX_LABEL = 1024,
	MAX_STUBS_ASKED = 16,
};

struct client {
	struct source source;
	struct route *route;
	struct replies *replies; /* NULL while there is no link */
	GError *loss;            /* why there is none */
	GQueue events;           /* struct source_event * */
	bool ended;
	struct process_id told; /* as the stub knows the target */
};

static void queue_event(struct client *client, struct source_event event)
{
	if (event.kind == SOURCE_ENDED && client->ended)
		return;
	client->ended = client->ended || event.kind == SOURCE_ENDED;
	g_queue_push_tail(&client->events, g_memdup2(&event, sizeof(event)));
}

static void take_event(void *context, const Wire__Event *told)
{
	struct client *client = context;
	struct source_event event = {.monotonic_ns = told->monotonic_ns, .ticket = told->ticket};
	if (told->kind == WIRE__EVENT__KIND__MARK)
		event.kind = SOURCE_MARK;
	else if (told->kind == WIRE__EVENT__KIND__CENSUS_WANTED)
		event.kind = SOURCE_CENSUS_WANTED;
	else if (told->kind == WIRE__EVENT__KIND__EXEC)
		event.kind = SOURCE_EXEC;
	else if (told->kind == WIRE__EVENT__KIND__ENDED)
		event.kind = SOURCE_ENDED;
	else
		return;
	if (event.kind != SOURCE_ENDED && client->events.length >= MAX_QUEUED_EVENTS)
		return;
	if (told->ending)
		event.ending = (struct source_ending){.exited = told->ending->exited,
						      .out_of_memory = told->ending->out_of_memory,
						      .exit_code = told->ending->exit_code,
						      .signal = told->ending->signal};
	if (event.kind != SOURCE_ENDED)
		event.label = g_strndup(told->label, MIN(strlen(told->label), MAX_LABEL));
	queue_event(client, event);
}

static struct link *link_of(const struct client *client)
{
	return replies_link(client->replies);
}

static void disconnect(struct client *client)
{
	if (!client->replies)
		return;
	/* Closing is not enough while a child that we are starting still shares the descriptor. */
	epoll_ctl(client->source.event_fd, EPOLL_CTL_DEL, link_of(client)->read_fd, NULL);
	g_clear_pointer(&client->replies, replies_destroy);
}

static bool take_hello(struct client *client, const Wire__Hello *hello, GError **error)
{
	if (!decoder_check_hello(hello, error))
		return false;
	struct process_id told = {hello->process->pid, hello->process->start_ticks};
	if (client->told.pid && !client->route->process.pid &&
	    (told.pid != client->told.pid || told.start_ticks != client->told.start_ticks))
		return error_set(error, ERROR_TARGET_GONE,
				 "the target has ended, and another process has taken its place");
	client->told = told;
	decoder_take_process(hello, &client->source.process);
	if (client->route->process.pid)
		client->source.process.pid = client->route->process.pid;
	return true;
}

static bool greet(struct client *client, GError **error)
{
	struct link *link = route_connect(client->route, client->source.cancel_fd, error);
	if (!link)
		return false;
	client->replies = replies_create(link, take_event, client);
	struct epoll_event input = {.events = EPOLLIN};
	epoll_ctl(client->source.event_fd, EPOLL_CTL_ADD, link->read_fd, &input);
	/* A stub that cannot serve says why and leaves, so what it said counts for more than this.
	 */
	(void)!requests_hello(link, NULL);
	const Wire__Reply *reply = replies_expect(client->replies, WIRE__REPLY__BODY_HELLO, error);
	link->patience_ms = LINK_SILENCE_MS;
	if (reply && take_hello(client, reply->hello, error))
		return true;
	disconnect(client);
	return false;
}

/* Keeps the error as the answer to every call, until there is a link again. */
static void record_loss(struct client *client, GError *cause)
{
	disconnect(client);
	g_clear_error(&client->loss);
	client->loss = cause;
	struct process_id process = client->route->process;
	if (!error_is(cause, ERROR_TARGET_GONE) && !error_is(cause, ERROR_CANCELLED) &&
	    (client->ended || (process.pid && processes_has_ended(process)))) {
		g_clear_error(&client->loss);
		error_set(&client->loss, ERROR_TARGET_GONE, "the target has ended");
	}
	if (error_is(client->loss, ERROR_LINK_LOST))
		g_prefix_error(&client->loss, "the link to the target is lost: ");
	if (error_is(client->loss, ERROR_TARGET_GONE))
		queue_event(client, (struct source_event){.kind = SOURCE_ENDED});
}

static bool check_link(struct source *source, GError **error)
{
	struct client *client = (struct client *)source;
	if (!client->replies)
		g_propagate_error(error, g_error_copy(client->loss));
	return client->replies;
}

static bool reconnect(struct source *source, GError **error)
{
	struct client *client = (struct client *)source;
	if (client->ended && !client->replies)
		return check_link(source, error);
	disconnect(client);
	GError *cause = NULL;
	if (!greet(client, &cause))
		record_loss(client, cause);
	return check_link(source, error);
}

/*
 * Deals with a failed exchange. True if a new link has taken the place of the old: an inside stub
 * goes away when its process replaces its program or closes every descriptor.
 */
static bool recover(struct client *client, GError *cause, GError **error)
{
	if (replies_refused(client->replies) && !error_is(cause, ERROR_TARGET_GONE)) {
		g_propagate_error(error, cause);
		return false;
	}
	bool stub_left = link_of(client)->hung_up && client->route->went_inside;
	/* How it ended may have been told just after. */
	if (error_is(cause, ERROR_TARGET_GONE) || link_of(client)->hung_up)
		while (replies_poll(client->replies, NULL))
			;
	record_loss(client, cause);
	if (!stub_left || client->ended)
		return check_link(&client->source, error);
	if (!reconnect(&client->source, error))
		return false;
	queue_event(client, (struct source_event){.kind = SOURCE_EXEC});
	return true;
}

typedef bool requester(struct link *link, GError **error);

static bool may_ask(struct client *client, GError **error)
{
	if (!check_link(&client->source, error))
		return false;
	if (client->route->went_inside && processes_is_stopped(client->route->process))
		return error_set(error, ERROR_SKIPPED,
				 "the target is stopped, and its stub with it; let it continue");
	return true;
}

static const Wire__Reply *await_turn(struct client *client, Wire__Reply__BodyCase body,
				     GError **error)
{
	struct link *link = link_of(client);
	if (client->source.process.stub_inside || body == WIRE__REPLY__BODY_CAPTURE_START)
		link->patience_ms = TURN_PATIENCE_MS;
	const Wire__Reply *reply = replies_expect(client->replies, body, error);
	link->patience_ms = LINK_SILENCE_MS;
	return reply;
}

/* For a question that may be put again to the next stub. */
static const Wire__Reply *ask(struct client *client, requester *request, Wire__Reply__BodyCase body,
			      GError **error)
{
	for (int stubs = 0; stubs < MAX_STUBS_ASKED; stubs++) {
		if (!may_ask(client, error))
			return NULL;
		GError *cause = NULL;
		const Wire__Reply *reply =
			request(link_of(client), &cause) ? await_turn(client, body, &cause) : NULL;
		if (reply || !recover(client, cause, error))
			return reply;
	}
	error_set(error, ERROR_SKIPPED,
		  "the target keeps closing its stub's socket; use --outside");
	return NULL;
}

static bool list_modules(struct source *source, GPtrArray *modules, GError **error)
{
	const Wire__Reply *reply = ask((struct client *)source, requests_modules,
				       WIRE__REPLY__BODY_MODULE_LIST, error);
	return reply && decoder_take_modules(reply->module_list->modules,
					     reply->module_list->n_modules, modules, error);
}

static bool get_status(struct source *source, struct source_status *status, GError **error)
{
	const Wire__Reply *reply =
		ask((struct client *)source, requests_status, WIRE__REPLY__BODY_STATUS, error);
	if (!reply)
		return false;
	*status = (struct source_status){.rss = reply->status->rss,
					 .monotonic_ns = reply->status->monotonic_ns,
					 .memory_limit = reply->status->memory_limit,
					 .headroom = reply->status->headroom};
	return true;
}

static Wire__Encoding wished_encoding(const struct client *client)
{
	return client->route->is_far ? WIRE__ENCODING__ZSTD : WIRE__ENCODING__RAW;
}

static bool capture_once(struct client *client, const struct plan *plan, uint64_t ticket,
			 struct image *image, GError **error)
{
	const struct source_options *options = client->source.options;
	if (!requests_capture(link_of(client), plan, ticket, options, wished_encoding(client),
			      error))
		return false;
	const Wire__Reply *reply = await_turn(client, WIRE__REPLY__BODY_CAPTURE_START, error);
	if (!reply)
		return false;
	source_keep_start(&client->source, client->replies);
	return decoder_take_start(reply->capture_start, image, error) &&
	       decoder_read_blocks(client->replies, reply->capture_start->expected_bytes, options,
				   image, error);
}

static bool capture(struct source *source, const struct plan *plan, uint64_t ticket,
		    struct image *image, GError **error)
{
	struct client *client = (struct client *)source;
	GError *cause = NULL;
	if (!may_ask(client, error))
		return false;
	if (capture_once(client, plan, ticket, image, &cause))
		return true;
	/* A relay turns to the outside stub by itself, for the next link. */
	if (error_is(cause, ERROR_NOT_PERMITTED) && source->process.stub_inside &&
	    (route_turn_outside(client->route) || client->route->is_far)) {
		g_clear_error(&cause);
		if (!reconnect(source, error))
			return false;
		if (capture_once(client, plan, 0, image, &cause))
			return true;
	}
	return recover(client, cause, error) &&
	       error_set(error, ERROR_SKIPPED,
			 "the target replaced its program or closed the stub's socket during the "
			 "capture; try again");
}

/* Sets the error only if the stream failed. */
static int receive_file(struct client *client, const Wire__FilePart *first, GError **error)
{
	int fd = file_cache_begin(), write_errno;
	if (decoder_read_file(client->replies, first, fd, &write_errno, error) && !write_errno)
		return fd;
	close(fd);
	return -1;
}

static int fetch(void *context, const struct module *module, enum module_part part)
{
	struct client *client = context;
	Wire__GetFile file = WIRE__GET_FILE__INIT;
	file.module_start = module->range.start;
	file.kind = requests_kind_of(part);
	file.encoding = wished_encoding(client);
	int cached = file_cache_open(module, part, &file.cached_size);
	if (!may_ask(client, NULL))
		return cached;

	GError *cause = NULL;
	const Wire__Reply *reply = requests_file(link_of(client), &file, &cause)
					   ? await_turn(client, WIRE__REPLY__BODY_FILE_PART, &cause)
					   : NULL;
	int fd = reply && !reply->file_part->is_cached
			 ? receive_file(client, reply->file_part, &cause)
			 : -1;
	if (cause)
		recover(client, cause, NULL);
	if (fd < 0)
		return cached;
	if (cached >= 0)
		close(cached);
	file_cache_enter(fd, module, part);
	return fd;
}

/* A file that is missing only because the link broke would make the sample wrongly partial. */
static bool can_do_without(struct source *source, const struct module *module G_GNUC_UNUSED,
			   GError **error)
{
	return check_link(source, error);
}

static bool next_event(struct source *source, struct source_event *event, GError **error)
{
	struct client *client = (struct client *)source;
	g_autoptr(GError) refusal = NULL;
	while (client->replies && !refusal && g_queue_is_empty(&client->events)) {
		GError *cause = NULL;
		if (replies_poll(client->replies, &cause))
			continue;
		if (!cause)
			break;
		recover(client, cause, &refusal);
	}
	g_autofree struct source_event *queued = g_queue_pop_head(&client->events);
	if (!queued) {
		check_link(source, error);
		return false;
	}
	*event = *queued;
	return true;
}

static void free_event(void *data)
{
	struct source_event *event = data;
	g_free(event->label);
	g_free(event);
}

static void release(struct source *source)
{
	struct client *client = (struct client *)source;
	disconnect(client);
	route_destroy(client->route);
	g_clear_error(&client->loss);
	g_queue_clear_full(&client->events, free_event);
}

static void explain_unreachable(const struct route *route, GError *cause, GError **error)
{
	if (!error_is(cause, ERROR_LINK_LOST)) {
		g_propagate_error(error, cause);
		return;
	}
	error_set(error, ERROR_LINK_LOST, "cannot reach the target: %s; %s", cause->message,
		  route->advice);
	g_error_free(cause);
}

struct source *client_open(struct route *route, const struct source_options *options,
			   GError **error)
{
	static const struct source_kind kind = {
		.list_modules = list_modules,
		.capture = capture,
		.fetch = fetch,
		.release = release,
		.can_do_without = can_do_without,
		.get_status = get_status,
		.next_event = next_event,
		.reconnect = reconnect,
	};
	struct client *client = g_new0(struct client, 1);
	OWNED(source) source = &client->source;
	source_init(source, &kind, options);
	source->event_fd = epoll_create1(EPOLL_CLOEXEC);
	source->process.is_live = true;
	client->route = route;
	/* A wrapper script may replace itself even as we greet its stub. */
	GError *cause = NULL;
	for (int stubs = 1; !greet(client, &cause); stubs++) {
		if (!route->went_inside || !route->process.pid || stubs == MAX_STUBS_ASKED ||
		    !error_is(cause, ERROR_LINK_LOST)) {
			explain_unreachable(route, cause, error);
			return NULL;
		}
		g_clear_error(&cause);
		if (stubs == MAX_STUBS_ASKED - 1)
			route_turn_outside(route);
	}
	return g_steal_pointer(&source);
}
