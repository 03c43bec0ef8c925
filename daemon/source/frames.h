/* Makes the frames that the daemon writes: requests, and the replies of a relay or a snapshot. */
#pragma once

#include <glib.h>

#include "proto/frame.h"

/* Appends a header and the message. The payload is the caller's to send after them. */
void frames_append(GByteArray *bytes, const ProtobufCMessage *message, uint32_t payload_size);
