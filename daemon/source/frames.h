/* Makes the frames that the daemon writes: requests, and the replies of a relay or a snapshot. */
#pragma once

#include <glib.h>

#include "proto/frame.h"

/* A message with that body, as in FRAMES_REPLY(FILE_PART, file_part, &part). */
#define FRAMES_REPLY(body, field, value)                                                           \
	((Wire__Reply){PROTOBUF_C_MESSAGE_INIT(&wire__reply__descriptor),                          \
		       .body_case = WIRE__REPLY__BODY_##body, .field = (value)})
#define FRAMES_REQUEST(body, field, value)                                                         \
	((Wire__Request){PROTOBUF_C_MESSAGE_INIT(&wire__request__descriptor),                      \
			 .body_case = WIRE__REQUEST__BODY_##body, .field = (value)})

/* Appends a header and the message. The payload is the caller's to send after them. */
void frames_append(GByteArray *bytes, const ProtobufCMessage *message, uint32_t payload_size);
