#include "source/replies.h"

#include <string.h>
#include <zstd.h>

enum {
	READ_STEP = 256 << 10,
	/* Two bytes on the wire can stand for a whole struct, so unpacking has its own limit. */
	MAX_UNPACKED = 4 * FRAME_MAX_REPLY,
	ALLOCATION_OVERHEAD = 32,
};

struct replies {
	struct link *link;
	replies_listener *listen;
	void *context;
	bool began, refused;
	Wire__Reply *last;
	size_t payload_left;
	uint64_t *total;
	GByteArray *buffer;
	ZSTD_DCtx *zstd;
};

struct replies *replies_create(struct link *link, replies_listener *listen, void *context)
{
	struct replies *replies = g_new(struct replies, 1);
	*replies = (struct replies){
		.link = link, .listen = listen, .context = context, .buffer = g_byte_array_new()};
	return replies;
}

void replies_destroy(struct replies *replies)
{
	link_destroy(replies->link);
	replies_free(replies->last);
	g_byte_array_unref(replies->buffer);
	ZSTD_freeDCtx(replies->zstd);
	g_free(replies);
}

void replies_count_bytes(struct replies *replies, uint64_t *total)
{
	replies->total = total;
}

struct link *replies_link(const struct replies *replies)
{
	return replies->link;
}

bool replies_refused(const struct replies *replies)
{
	return replies->refused;
}

Wire__Reply *replies_keep(struct replies *replies)
{
	return g_steal_pointer(&replies->last);
}

void replies_free(Wire__Reply *reply)
{
	if (reply)
		wire__reply__free_unpacked(reply, NULL);
}

bool replies_damaged(GError **error, const char *format, ...)
{
	g_autofree char *what = FORMATTED(format);
	return error_set(error, ERROR_LINK_LOST, "the stream is damaged: %s", what);
}

static void *allocate_within(void *budget, size_t size)
{
	size_t *left = budget;
	if (size > MAX_UNPACKED || size + ALLOCATION_OVERHEAD > *left)
		return NULL;
	*left -= size + ALLOCATION_OVERHEAD;
	return malloc(size);
}

static void free_allocation(void *budget G_GNUC_UNUSED, void *allocation)
{
	free(allocation);
}

Wire__Reply *replies_unpack(const uint8_t *bytes, size_t size)
{
	size_t budget = MAX_UNPACKED;
	ProtobufCAllocator allocator = {allocate_within, free_allocation, &budget};
	return wire__reply__unpack(&allocator, size, bytes);
}

/* The buffer grows with what has arrived, not with what was announced. */
static bool read_to_buffer(struct replies *replies, size_t size, GError **error)
{
	g_byte_array_set_size(replies->buffer, 0);
	while (replies->buffer->len < size) {
		size_t done = replies->buffer->len, step = MIN(size - done, READ_STEP);
		g_byte_array_set_size(replies->buffer, done + step);
		if (!link_read(replies->link, replies->buffer->data + done, step, error))
			return false;
	}
	return true;
}

static bool read_magic(struct replies *replies, GError **error)
{
	char magic[FRAME_MAGIC_SIZE];
	if (!link_read(replies->link, magic, sizeof(magic), error))
		return false;
	replies->began = true;
	return memcmp(magic, FRAME_MAGIC, sizeof(magic)) == 0 ||
	       error_set(error, ERROR_FAILED,
			 "what answered is not a heapcensus stub; check the target's address");
}

static bool read_frame(struct replies *replies, GError **error)
{
	replies->refused = false;
	g_clear_pointer(&replies->last, replies_free);
	uint8_t bytes[FRAME_HEADER_SIZE];
	if ((!replies->began && !read_magic(replies, error)) ||
	    !read_to_buffer(replies, replies->payload_left, error) ||
	    !link_read(replies->link, bytes, sizeof(bytes), error))
		return false;
	struct frame_header header;
	if (!frame_header_decode(bytes, FRAME_MAX_REPLY, &header))
		return replies_damaged(error,
				       "a frame of %u and %u bytes is past the limits of %d and %d",
				       header.message_size, header.payload_size, FRAME_MAX_REPLY,
				       FRAME_MAX_PAYLOAD);
	replies->payload_left = header.payload_size;
	if (replies->total)
		*replies->total += sizeof(bytes) + header.message_size + header.payload_size;
	if (!read_to_buffer(replies, header.message_size, error))
		return false;
	replies->last = replies_unpack(replies->buffer->data, header.message_size);
	return replies->last || replies_damaged(error, "a message cannot be unpacked");
}

/* Deals with what is no answer to a request. */
static bool take_aside(struct replies *replies)
{
	const Wire__Reply *reply = replies->last;
	if (reply->body_case == WIRE__REPLY__BODY_EVENT && replies->listen)
		replies->listen(replies->context, reply->event);
	return reply->body_case == WIRE__REPLY__BODY_EVENT ||
	       reply->body_case == WIRE__REPLY__BODY__NOT_SET;
}

static enum error_code code_of(Wire__Failure__Cause cause)
{
	switch (cause) {
	case WIRE__FAILURE__CAUSE__TARGET_GONE:
		return ERROR_TARGET_GONE;
	case WIRE__FAILURE__CAUSE__NOT_PERMITTED:
		return ERROR_NOT_PERMITTED;
	case WIRE__FAILURE__CAUSE__SKIPPED:
		return ERROR_SKIPPED;
	default:
		return ERROR_FAILED;
	}
}

static bool check_for_failure(struct replies *replies, GError **error)
{
	if (replies->last->body_case != WIRE__REPLY__BODY_FAILURE)
		return true;
	const Wire__Failure *failure = replies->last->failure;
	replies->refused = true;
	return error_set(error, code_of(failure->cause), "%.1000s", failure->message);
}

const Wire__Reply *replies_next(struct replies *replies, GError **error)
{
	do {
		if (!read_frame(replies, error))
			return NULL;
	} while (take_aside(replies));
	return check_for_failure(replies, error) ? replies->last : NULL;
}

const Wire__Reply *replies_expect(struct replies *replies, Wire__Reply__BodyCase body,
				  GError **error)
{
	const Wire__Reply *reply = replies_next(replies, error);
	if (!reply || reply->body_case == body)
		return reply;
	replies_damaged(error, "message %d came in place of message %d", reply->body_case, body);
	return NULL;
}

bool replies_poll(struct replies *replies, GError **error)
{
	replies->refused = false;
	if (!link_has_input(replies->link, error) || !read_frame(replies, error) ||
	    !check_for_failure(replies, error))
		return false;
	if (!take_aside(replies))
		return replies_damaged(error, "a reply came that was not asked for");
	size_t unknown_payload = replies->payload_left;
	replies->payload_left = 0;
	return read_to_buffer(replies, unknown_payload, error);
}

bool replies_read_payload(struct replies *replies, struct copiers *copiers, Wire__Encoding encoding,
			  void *into, size_t size, GError **error)
{
	size_t sent = replies->payload_left;
	replies->payload_left = 0;
	if (encoding == WIRE__ENCODING__RAW && sent != size)
		return replies_damaged(error, "%zu bytes came in place of %zu", sent, size);
	if (encoding == WIRE__ENCODING__RAW)
		return copiers ? copiers_read(copiers, into, size, error)
			       : link_read(replies->link, into, size, error);
	if (encoding != WIRE__ENCODING__ZSTD)
		return replies_damaged(error, "its encoding %d is unknown", encoding);
	if (!read_to_buffer(replies, sent, error))
		return false;
	if (!replies->zstd)
		replies->zstd = ZSTD_createDCtx();
	return ZSTD_decompressDCtx(replies->zstd, into, size, replies->buffer->data, sent) ==
		       size ||
	       replies_damaged(error, "compressed bytes cannot be decoded");
}
