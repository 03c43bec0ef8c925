/* Sending an image's pages, while the target runs. */
#pragma once

#include "stub/guard.h"
#include "stub/pages.h"
#include "stub/side.h"

struct stream {
	struct channel *channel;
	const Wire__Capture *request;
	int memory;          /* where the runs that have no copy are read */
	struct child *child; /* whose memory that is, or NULL */
	struct guard *guard;
};

/* Sends the Blocks and the CaptureEnd. A broken link is no failure: nobody could be told. */
MUST_CHECK bool stream_send(const struct stream *stream, const struct pages *pages,
			    struct failure *failure);
