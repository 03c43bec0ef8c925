/* Sending an image's pages, while the target runs. */
#pragma once

#include "stub/headroom.h"
#include "stub/pages.h"
#include "stub/side.h"

/* With less memory left than this, there is no child. */
#define STREAM_LEAST_HEADROOM (8 * MIB)

struct stream {
	struct link *link;
	Wire__Encoding encoding;
	int memory;          /* where the runs that have no copy are read */
	struct child *child; /* whose memory that is, or NULL */
	const struct headroom_files *limits;
};

/* Sends the Blocks and the CaptureEnd. A broken link is no failure: nobody could be told. */
MUST_CHECK bool stream_send(const struct stream *stream, const struct pages *pages,
			    struct failure *failure);
