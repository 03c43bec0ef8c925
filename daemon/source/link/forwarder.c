#include "source/link/forwarder.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <zstd.h>

#include "proto/changes.h"
#include "source/frames.h"
#include "source/replies.h"

enum {
	LINGER_MS = 1000,
	ENDING_MS = 250,
};

G_LOCK_DEFINE_STATIC(routes);

struct forwarder {
	struct link *daemon, *stub;
	struct route *route;
	bool daemon_began, stub_began, stub_inside;
	GByteArray *frame, *out;
	ZSTD_CCtx *zstd;
	uint8_t *compressed;

	/* A stub inside keeps no hashes, so we find the changes for it. */
	struct changes changes;
	bool wants_changes, sends_changes; /* of the last Capture, and of its answer */
	uint64_t held_image_id;
};

static bool read_frame(struct link *link, uint32_t max_message, struct frame_header *header,
		       GByteArray *frame)
{
	g_byte_array_set_size(frame, FRAME_HEADER_SIZE);
	if (!link_read(link, frame->data, FRAME_HEADER_SIZE, NULL) ||
	    !frame_header_decode(frame->data, max_message, header))
		return false;
	size_t size = (size_t)header->message_size + header->payload_size;
	g_byte_array_set_size(frame, FRAME_HEADER_SIZE + size);
	return link_read(link, frame->data + FRAME_HEADER_SIZE, size, NULL);
}

static void note_request(struct forwarder *forwarder, uint32_t size)
{
	Wire__Request *request =
		wire__request__unpack(NULL, size, forwarder->frame->data + FRAME_HEADER_SIZE);
	if (!request)
		return;
	if (request->body_case == WIRE__REQUEST__BODY_CAPTURE) {
		forwarder->wants_changes = request->capture->wants_changes;
		forwarder->held_image_id = request->capture->held_image_id;
	}
	wire__request__free_unpacked(request, NULL);
}

/* A stub that has left may have said why, so its leaving is noticed on the side of the replies. */
static bool pass_request(struct forwarder *forwarder)
{
	GByteArray *frame = g_byte_array_set_size(forwarder->frame, FRAME_MAGIC_SIZE);
	struct frame_header header = {0};
	if (forwarder->daemon_began
		    ? !read_frame(forwarder->daemon, FRAME_MAX_REQUEST, &header, frame)
		    : !link_read(forwarder->daemon, frame->data, frame->len, NULL))
		return false;
	forwarder->daemon_began = true;
	note_request(forwarder, header.message_size);
	return link_write(forwarder->stub, frame->data, frame->len, NULL) ||
	       forwarder->stub->hung_up;
}

static Wire__Encoding *encoding_of(Wire__Reply *reply)
{
	if (reply->body_case == WIRE__REPLY__BODY_BLOCK)
		return &reply->block->encoding;
	return reply->body_case == WIRE__REPLY__BODY_FILE_PART ? &reply->file_part->encoding : NULL;
}

static const GByteArray *make_frame(struct forwarder *forwarder, const Wire__Reply *reply,
				    const uint8_t *payload, size_t size)
{
	g_byte_array_set_size(forwarder->out, 0);
	frames_append(forwarder->out, &reply->base, size);
	return g_byte_array_append(forwarder->out, payload, size);
}

static const GByteArray *compress(struct forwarder *forwarder, Wire__Reply *reply,
				  const uint8_t *payload, size_t size)
{
	size_t packed =
		ZSTD_compressCCtx(forwarder->zstd, forwarder->compressed, size, payload, size, 1);
	if (ZSTD_isError(packed))
		return make_frame(forwarder, reply, payload, size);
	*encoding_of(reply) = WIRE__ENCODING__ZSTD;
	return make_frame(forwarder, reply, forwarder->compressed, packed);
}

static bool is_whole_pages(const Wire__Block *block, size_t payload_size)
{
	return block->size == payload_size && block->size <= FRAME_MAX_BLOCK &&
	       (block->address | block->size) % CHANGES_PAGE == 0 && !block->unchanged.len;
}

/* The frame to send in place of the one that was read. */
static const GByteArray *rewrite(struct forwarder *forwarder, Wire__Reply *reply, size_t size)
{
	if (reply->body_case == WIRE__REPLY__BODY_CAPTURE_END && forwarder->sends_changes) {
		forwarder->sends_changes = false;
		reply->capture_end->image_id = changes_end(&forwarder->changes);
		return make_frame(forwarder, reply, NULL, 0);
	}
	const Wire__Encoding *encoding = encoding_of(reply);
	if (!encoding || *encoding != WIRE__ENCODING__RAW)
		return forwarder->frame;
	uint8_t *payload = forwarder->frame->data + forwarder->frame->len - size;
	if (reply->body_case != WIRE__REPLY__BODY_BLOCK || !forwarder->sends_changes ||
	    !is_whole_pages(reply->block, size))
		return compress(forwarder, reply, payload, size);
	/* On a copy, since the reply would free the bitmap as its own. */
	Wire__Block block = *reply->block;
	size = changes_sift(&forwarder->changes, &block, payload, payload);
	return compress(forwarder, &FRAMES_REPLY(BLOCK, block, &block), payload, size);
}

static void take_note(struct forwarder *forwarder, const Wire__Reply *reply)
{
	if (reply->body_case == WIRE__REPLY__BODY_HELLO)
		forwarder->stub_inside = reply->hello->inside;
	if (reply->body_case == WIRE__REPLY__BODY_CAPTURE_START)
		forwarder->sends_changes =
			forwarder->wants_changes && forwarder->stub_inside &&
			changes_begin(&forwarder->changes, forwarder->held_image_id);
	/* On hearing this the daemon connects again, and has to find the outside stub. */
	if (reply->body_case == WIRE__REPLY__BODY_FAILURE && forwarder->stub_inside &&
	    reply->failure->cause == WIRE__FAILURE__CAUSE__NOT_PERMITTED) {
		G_LOCK(routes);
		route_turn_outside(forwarder->route);
		G_UNLOCK(routes);
	}
}

static bool pass_reply(struct forwarder *forwarder)
{
	if (!forwarder->stub_began) {
		char magic[FRAME_MAGIC_SIZE];
		forwarder->stub_began = true;
		return link_read(forwarder->stub, magic, sizeof(magic), NULL) &&
		       memcmp(magic, FRAME_MAGIC, sizeof(magic)) == 0;
	}
	struct frame_header header;
	if (!read_frame(forwarder->stub, FRAME_MAX_REPLY, &header, forwarder->frame))
		return false;
	Wire__Reply *reply =
		replies_unpack(forwarder->frame->data + FRAME_HEADER_SIZE, header.message_size);
	if (!reply)
		return false;
	take_note(forwarder, reply);
	const GByteArray *frame = rewrite(forwarder, reply, header.payload_size);
	replies_free(reply);
	return link_write(forwarder->daemon, frame->data, frame->len, NULL);
}

/* False if the link has failed. */
static bool pass_from(struct forwarder *forwarder, struct link *link,
		      bool (*pass)(struct forwarder *), bool *was_busy)
{
	g_autoptr(GError) error = NULL;
	if (!link_has_input(link, &error))
		return !error;
	*was_busy = true;
	return pass(forwarder);
}

static void pass_all(struct forwarder *forwarder)
{
	struct pollfd fds[] = {{.fd = forwarder->daemon->cancel_fd, .events = POLLIN},
			       {.fd = forwarder->daemon->read_fd, .events = POLLIN},
			       {.fd = forwarder->stub->read_fd, .events = POLLIN}};
	for (bool was_busy = false; !fds[0].revents; was_busy = false) {
		if (!pass_from(forwarder, forwarder->daemon, pass_request, &was_busy) ||
		    !pass_from(forwarder, forwarder->stub, pass_reply, &was_busy))
			return;
		poll(fds, G_N_ELEMENTS(fds), was_busy ? 0 : -1);
	}
}

/* An inside stub's thread may close the socket before the other threads have begun to exit. */
static bool ends_soon(struct process_id process)
{
	for (int waited_ms = 0; process.pid && waited_ms < ENDING_MS; waited_ms++) {
		if (processes_has_ended(process))
			return true;
		g_usleep(1000);
	}
	return false;
}

static void tell_of_failure(struct forwarder *forwarder, const GError *error)
{
	Wire__Failure failure = WIRE__FAILURE__INIT;
	if (ends_soon(forwarder->route->process)) {
		failure.cause = WIRE__FAILURE__CAUSE__TARGET_GONE;
		failure.message = (char *)"the target has ended";
	} else if (error) {
		failure.message = error->message;
	} else {
		return;
	}
	g_byte_array_set_size(forwarder->out, 0);
	frames_append(forwarder->out, &FRAMES_REPLY(FAILURE, failure, &failure).base, 0);
	(void)!link_write(forwarder->daemon, forwarder->out->data, forwarder->out->len, NULL);
}

/* Closing with a request unread would reset the connection, and lose our last words. */
static void linger(struct link *daemon)
{
	shutdown(daemon->write_fd, SHUT_WR);
	daemon->patience_ms = LINGER_MS;
	for (size_t i = 0; i < FRAME_MAX_REQUEST && link_read(daemon, &(char){0}, 1, NULL); i++)
		;
}

void forwarder_serve(struct link *daemon, struct route *route)
{
	g_autoptr(GError) error = NULL;
	G_LOCK(routes);
	struct link *stub = route_connect(route, daemon->cancel_fd, &error);
	G_UNLOCK(routes);
	struct forwarder forwarder = {.daemon = daemon,
				      .stub = stub,
				      .route = route,
				      .frame = g_byte_array_new(),
				      .out = g_byte_array_new(),
				      .zstd = ZSTD_createCCtx(),
				      .compressed = g_malloc(FRAME_MAX_PAYLOAD)};
	if (link_write(daemon, FRAME_MAGIC, FRAME_MAGIC_SIZE, NULL) && stub)
		pass_all(&forwarder);
	if (!stub || stub->hung_up)
		tell_of_failure(&forwarder, error);
	if (stub)
		link_destroy(stub);
	linger(daemon);
	g_byte_array_unref(forwarder.frame);
	g_byte_array_unref(forwarder.out);
	ZSTD_freeCCtx(forwarder.zstd);
	g_free(forwarder.compressed);
	changes_release(&forwarder.changes);
}
