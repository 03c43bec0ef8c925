/*
 * The framing of the wire. A stream in either direction is FRAME_MAGIC and then frames. A frame is
 * a header, a message of heapcensus.proto, and a payload of raw bytes, often none. The header holds
 * both sizes, so a side can skip a message that it does not know. Reading and writing are left to
 * each side: the stub may not allocate, and the daemon reads pages straight into the image.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/heapcensus.pb-c.h"

#define FRAME_MAGIC "heapcens"

enum {
	PROTOCOL_MAJOR = 1,
	PROTOCOL_MINOR = 1,

	FRAME_MAGIC_SIZE = sizeof(FRAME_MAGIC) - 1,
	FRAME_HEADER_SIZE = 8,

	FRAME_MAX_REQUEST = 64 << 10,
	FRAME_MAX_REPLY = 64 << 20,
	/* Blocks are cut at multiples of this address, so the daemon can use whole huge pages. */
	FRAME_MAX_BLOCK = 2 << 20,
	/* With room for a block that grew when it was compressed. */
	FRAME_MAX_PAYLOAD = 2 * FRAME_MAX_BLOCK,
};

/* On the wire: the two sizes in this order, little-endian. */
struct frame_header {
	uint32_t message_size;
	uint32_t payload_size;
};

void frame_header_encode(struct frame_header header, uint8_t bytes[FRAME_HEADER_SIZE]);

/* Fills in the header, and returns false if one of its sizes is past its limit. */
__attribute__((warn_unused_result)) bool frame_header_decode(const uint8_t bytes[FRAME_HEADER_SIZE],
							     uint32_t max_message,
							     struct frame_header *header);
