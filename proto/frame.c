#include "proto/frame.h"

#include <endian.h>
#include <string.h>

void frame_header_encode(struct frame_header header, uint8_t bytes[FRAME_HEADER_SIZE])
{
	uint32_t sizes[] = {htole32(header.message_size), htole32(header.payload_size)};
	memcpy(bytes, sizes, sizeof(sizes));
}

bool frame_header_decode(const uint8_t bytes[FRAME_HEADER_SIZE], uint32_t max_message,
			 struct frame_header *header)
{
	uint32_t sizes[2];
	memcpy(sizes, bytes, sizeof(sizes));
	header->message_size = le32toh(sizes[0]);
	header->payload_size = le32toh(sizes[1]);
	return header->message_size <= max_message && header->payload_size <= FRAME_MAX_PAYLOAD;
}
