/* The stub's end of a connection: frames in and out, and never an unbounded wait. */
#pragma once

#include "stub/clock.h"
#include "stub/failure.h"

/* A peer that takes no byte for this long is dropped. */
#define LINK_PATIENCE (10 * SECONDS)

struct link {
	int input, output; /* non-blocking, and perhaps the same */
	bool broken;       /* nothing more can be sent */

	/* Called while a write waits, at least this often. If it returns false, the link breaks. */
	bool (*while_waiting)(void *context);
	void *context;
	uint64_t wait_slice;

	enum {
		LINK_IN_MAGIC,
		LINK_IN_HEADER,
		LINK_IN_MESSAGE,
		LINK_IN_PAYLOAD,
	} part;
	struct frame_header header;
	size_t received; /* of the part */
	size_t unsent;
	uint8_t incoming[FRAME_MAX_REQUEST];
	uint8_t outgoing[64 << 10];
};

/* Queues the magic bytes. */
void link_open(struct link *link, int input, int output);

enum link_result {
	LINK_REQUEST,
	LINK_NOTHING_YET,
	LINK_CLOSED,
	LINK_REFUSED, /* the failure says why; the stream cannot be read further */
};

/* Never waits. The request is in scratch memory. */
MUST_CHECK enum link_result link_receive(struct link *link, Wire__Request **request,
					 struct failure *failure);

/* All of these return false once the link is broken. Bytes are queued until link_flush(). */
bool link_send(struct link *link, const Wire__Reply *reply, size_t payload_size);
bool link_send_bytes(struct link *link, const void *bytes, size_t size);
/* Moves bytes that are waiting in a pipe, if possible without copying them. */
bool link_send_from_pipe(struct link *link, int pipe, size_t size);
bool link_flush(struct link *link);

/* These flush. */
bool link_send_failure(struct link *link, const struct failure *failure);
bool link_send_event(struct link *link, Wire__Event *event);

#define LINK_REPLY(NAME, name, message)                                                            \
	(&(Wire__Reply){.base = PROTOBUF_C_MESSAGE_INIT(&wire__reply__descriptor),                 \
			.body_case = WIRE__REPLY__BODY_##NAME,                                     \
			.name = (message)})
