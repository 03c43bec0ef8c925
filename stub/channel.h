/* The stub's end of a link: frames in and out, and never an unbounded wait. */
#pragma once

#include "stub/clock.h"
#include "stub/failure.h"

/* A peer that takes no byte for this long is dropped. */
#define CHANNEL_PATIENCE (10 * SECONDS)
/*
 * On a network, ssh, a relay and TCP hold megabytes, and take more only once much of that has
 * crossed. So from here a slow link looks like one that stalls.
 */
#define CHANNEL_FAR_PATIENCE (240 * SECONDS)

struct channel {
	int input, output; /* non-blocking, and perhaps the same */
	bool broken;       /* nothing more can be sent */
	bool is_far;       /* the peer has asked for compression, which is for networks */

	/* Called while a write waits, at least this often. If it returns false, the link breaks. */
	bool (*while_waiting)(void *context);
	void *context;
	uint64_t wait_slice;

	enum {
		CHANNEL_IN_MAGIC,
		CHANNEL_IN_HEADER,
		CHANNEL_IN_MESSAGE,
		CHANNEL_IN_PAYLOAD,
	} part;
	struct frame_header header;
	size_t received; /* of the part */
	size_t unsent;
	uint8_t incoming[FRAME_MAX_REQUEST];
	uint8_t outgoing[64 << 10];
};

/* Queues the magic bytes. */
void channel_open(struct channel *channel, int input, int output);

enum channel_result {
	CHANNEL_REQUEST,
	CHANNEL_NOTHING_YET,
	CHANNEL_CLOSED,
	CHANNEL_REFUSED, /* the failure says why; the stream cannot be read further */
};

/* Never waits. The request is in scratch memory. */
MUST_CHECK enum channel_result channel_receive(struct channel *channel, Wire__Request **request,
					       struct failure *failure);

/* All of these return false once the link is broken. Bytes are queued until channel_flush(). */
bool channel_send(struct channel *channel, const Wire__Reply *reply, size_t payload_size);
bool channel_send_bytes(struct channel *channel, const void *bytes, size_t size);
/* Moves bytes that are waiting in a pipe, if possible without copying them. */
bool channel_send_from_pipe(struct channel *channel, int pipe, size_t size);
bool channel_flush(struct channel *channel);

/* These flush. */
bool channel_send_failure(struct channel *channel, const struct failure *failure);
bool channel_send_event(struct channel *channel, Wire__Event *event);

#define CHANNEL_REPLY(NAME, name, message)                                                         \
	(&(Wire__Reply){.base = PROTOBUF_C_MESSAGE_INIT(&wire__reply__descriptor),                 \
			.body_case = WIRE__REPLY__BODY_##NAME,                                     \
			.name = (message)})
