#include "source/client.h"

#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/room.h"
#include "source/connection.h"
#include "source/decoder.h"
#include "source/file_cache.h"
#include "source/kind.h"
#include "source/loaded_file.h"
#include "source/requests.h"

enum {
	/* The stub may be serving other daemons first, or waiting for a runtime's collection. */
	TURN_PATIENCE_MS = 5 * 60 * 1000,
};

struct client {
	struct source source;
	struct connection connection;
	unsigned listed_program; /* connection.programs when modules were last listed */
};

static struct connection *connection_of(struct source *source)
{
	return &((struct client *)source)->connection;
}

static struct link *link_of(const struct connection *connection)
{
	return replies_link(connection->stub);
}

static Wire__Encoding wished_encoding(const struct connection *connection)
{
	return connection->route->is_far ? WIRE__ENCODING__ZSTD : WIRE__ENCODING__RAW;
}

/* Waits for a reply, with a longer time limit where the stub may be busy. */
static const Wire__Reply *await_turn(struct connection *connection, Wire__Reply__BodyCase body,
				     GError **error)
{
	struct link *link = link_of(connection);
	if (connection->process->stub_inside || body == WIRE__REPLY__BODY_CAPTURE_START)
		link->patience_ms = TURN_PATIENCE_MS;
	const Wire__Reply *reply = replies_expect(connection->stub, body, error);
	link->patience_ms = LINK_SILENCE_MS;
	return reply;
}

/* Sends a request that is safe to repeat, and repeats it if the stub is replaced. */
static const Wire__Reply *ask(struct connection *connection,
			      bool (*request)(struct link *link, GError **error),
			      Wire__Reply__BodyCase body, GError **error)
{
	for (int tries = 0; tries < CONNECTION_MAX_TRIES; tries++) {
		if (!connection_is_ready(connection, error))
			return NULL;
		GError *cause = NULL;
		const Wire__Reply *reply = request(link_of(connection), &cause)
						   ? await_turn(connection, body, &cause)
						   : NULL;
		if (reply || !connection_recover(connection, cause, error))
			return reply;
	}
	error_set(error, ERROR_SKIPPED,
		  "the target keeps closing its stub's socket; use --outside");
	return NULL;
}

static bool list_modules(struct source *source, GPtrArray *modules, GError **error)
{
	struct client *client = (struct client *)source;
	const Wire__Reply *reply =
		ask(&client->connection, requests_modules, WIRE__REPLY__BODY_MODULE_LIST, error);
	client->listed_program = client->connection.programs;
	return reply && decoder_take_modules(reply->module_list->modules,
					     reply->module_list->n_modules, modules, error);
}

/*
 * Fails if the target may have run exec since its modules were listed: their addresses are stale.
 */
static bool is_ready_as_listed(struct client *client, GError **error)
{
	return connection_is_ready(&client->connection, error) &&
	       (client->listed_program == client->connection.programs ||
		error_set(error, ERROR_SKIPPED,
			  "the target replaced its program or closed the stub's socket during the "
			  "sample; try again"));
}

static bool get_status(struct source *source, struct source_status *status, GError **error)
{
	const Wire__Reply *reply =
		ask(connection_of(source),
		    source->options->wants_spans ? requests_status_and_spans : requests_status,
		    WIRE__REPLY__BODY_STATUS, error);
	if (!reply)
		return false;
	*status = (struct source_status){.rss = reply->status->rss,
					 .monotonic_ns = reply->status->monotonic_ns,
					 .memory_limit = reply->status->memory_limit,
					 .headroom = reply->status->headroom,
					 .own_bytes = reply->status->own_bytes,
					 .descendants_bytes = reply->status->descendants_bytes};
	return true;
}

static bool peek(struct source *source, target_addr address, void *into, size_t size)
{
	struct connection *connection = connection_of(source);
	for (size_t done = 0, step; done < size; done += step) {
		step = MIN(size - done, FRAME_MAX_BLOCK);
		if (!is_ready_as_listed((struct client *)source, NULL))
			return false;
		GError *cause = NULL;
		const Wire__Reply *reply =
			requests_peek(link_of(connection), address + done, step, &cause)
				? await_turn(connection, WIRE__REPLY__BODY_PEEKED, &cause)
				: NULL;
		if (!reply)
			(void)!connection_recover(connection, cause, NULL);
		if (!reply || reply->peeked->bytes.len != step)
			return false;
		memcpy((uint8_t *)into + done, reply->peeked->bytes.data, step);
	}
	return true;
}

static bool capture_once(struct source *source, const struct plan *plan, uint64_t ticket,
			 struct image *image, GError **error)
{
	struct connection *connection = connection_of(source);
	Wire__Capture request = WIRE__CAPTURE__INIT;
	request.ticket = connection->beside ? 0 : ticket;
	request.encoding = wished_encoding(connection);
	/* Nearby, hashing a page costs more than passing it on. */
	request.wants_changes = connection->route->is_far;
	request.held_image_id = image->id;
	if (!requests_capture(link_of(connection), request, plan, source->options, error))
		return false;
	const Wire__Reply *reply = await_turn(connection, WIRE__REPLY__BODY_CAPTURE_START, error);
	if (!reply)
		return false;
	source_keep_start(source, connection->stub);
	/*
	 * If the program waits in its inside stub while the outside one captures it, it can go on
	 * now. Not at its exit, though: the process must stay until its files have been fetched.
	 */
	if (connection->beside && (!ticket || ticket != connection->events.exit_ticket))
		connection_proceed(connection, ticket);
	return decoder_take_start(reply->capture_start, image, error) &&
	       decoder_read_blocks(connection->stub, reply->capture_start->expected_bytes,
				   source->options, image, error);
}

static bool capture(struct source *source, const struct plan *plan, uint64_t ticket,
		    struct image *image, GError **error)
{
	struct connection *connection = connection_of(source);
	for (bool is_first = true; is_ready_as_listed((struct client *)source, error);
	     is_first = false) {
		GError *cause = NULL;
		if (capture_once(source, plan, ticket, image, &cause))
			return true;
		if (!connection_recover(connection, cause, error))
			return false;
		/* A program that waited on the old link has gone on. */
		if (!is_first || (ticket && !connection->beside))
			return error_set(error, ERROR_SKIPPED,
					 "the stub in the target could not take this sample");
	}
	return false;
}

/* Sets the error only if the exchange failed. */
static int receive_file(struct connection *connection, const struct module *module,
			enum module_part part, int cached, Wire__GetFile *file, GError **error)
{
	const Wire__Reply *reply =
		requests_file(link_of(connection), file, error)
			? await_turn(connection, WIRE__REPLY__BODY_FILE_PART, error)
			: NULL;
	if (!reply || reply->file_part->is_cached)
		return reply ? cached : -1;
	int fd = file_cache_begin(reply->file_part->file_size), write_errno;
	if (!decoder_read_file(connection->stub, reply->file_part, fd, &write_errno, error) ||
	    write_errno) {
		close(fd);
		return -1;
	}
	file_cache_enter(fd, module, part);
	return fd;
}

static int fetch_file(void *context, const struct module *module, enum module_part part)
{
	struct client *client = context;
	struct connection *connection = &client->connection;
	Wire__GetFile file = WIRE__GET_FILE__INIT;
	file.module_start = module->range.start;
	file.kind = requests_kind_of(part);
	file.encoding = wished_encoding(connection);
	int cached = file_cache_open(module, part, &file.cached_size, &file.cached_checksum),
	    fd = -1;
	for (int tries = 0; tries < 2 && is_ready_as_listed(client, NULL); tries++) {
		GError *cause = NULL;
		fd = receive_file(connection, module, part, cached, &file, &cause);
		if (!cause || !connection_recover(connection, cause, NULL))
			break;
	}
	/* Our copy of the same build is better than none. */
	if (fd < 0 && module->build_id)
		return cached;
	if (cached >= 0 && cached != fd)
		close(cached);
	return fd;
}

static bool peek_for_file(void *source, target_addr address, void *into, size_t size)
{
	return peek(source, address, into, size);
}

static int fetch(void *client, const struct module *module, enum module_part part)
{
	int fd = fetch_file(client, module, part);
	return fd >= 0 || part != MODULE_ITSELF
		       ? fd
		       : loaded_file_rebuild(module, peek_for_file, client);
}

/* A file that is missing only because the link broke would make the sample wrongly partial. */
static bool can_do_without(struct source *source, const struct module *module G_GNUC_UNUSED,
			   GError **error)
{
	return is_ready_as_listed((struct client *)source, error);
}

static bool next_event(struct source *source, struct source_event *event, GError **error)
{
	return connection_next_event(connection_of(source), event, error);
}

static GByteArray *take_spans(struct source *source)
{
	return g_steal_pointer(&connection_of(source)->events.spans);
}

static void proceed(struct source *source, uint64_t ticket)
{
	connection_proceed(connection_of(source), ticket);
}

static bool reconnect(struct source *source, GError **error)
{
	return connection_renew(connection_of(source), error);
}

static void release(struct source *source)
{
	connection_release(connection_of(source));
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
		.peek = peek,
		.next_event = next_event,
		.take_spans = take_spans,
		.proceed = proceed,
		.reconnect = reconnect,
	};
	room_offer_as_victim();
	struct client *client = g_new0(struct client, 1);
	OWNED(source) source = &client->source;
	source_init(source, &kind, options);
	source->event_fd = epoll_create1(EPOLL_CLOEXEC);
	source->process.is_live = true;
	client->connection = (struct connection){.route = route,
						 .process = &source->process,
						 .received = &source->received,
						 .cancel_fd = source->cancel_fd,
						 .event_fd = source->event_fd};
	return connection_open(&client->connection, error) ? g_steal_pointer(&source) : NULL;
}
