#include "source/frames.h"

void frames_append(GByteArray *bytes, const ProtobufCMessage *message, uint32_t payload_size)
{
	struct frame_header header = {protobuf_c_message_get_packed_size(message), payload_size};
	size_t start = bytes->len;
	g_byte_array_set_size(bytes, start + FRAME_HEADER_SIZE + header.message_size);
	frame_header_encode(header, bytes->data + start);
	protobuf_c_message_pack(message, bytes->data + start + FRAME_HEADER_SIZE);
}
