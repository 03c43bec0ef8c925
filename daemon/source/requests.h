/*
 * What the daemon asks of a stub. Each function encodes one request of heapcensus.proto and writes
 * it to the link as a frame. The answer is read through replies.h.
 */
#pragma once

#include "proto/frame.h"
#include "source/link/link.h"
#include "source/source.h"

MUST_CHECK bool requests_hello(struct link *link, GError **error);
MUST_CHECK bool requests_modules(struct link *link, GError **error);
MUST_CHECK bool requests_status(struct link *link, GError **error);
MUST_CHECK bool requests_status_and_spans(struct link *link, GError **error);
MUST_CHECK bool requests_peek(struct link *link, target_addr address, uint32_t size,
			      GError **error);
/* `capture` has the wishes that depend on the link. This adds the plan and the options. */
MUST_CHECK bool requests_capture(struct link *link, Wire__Capture capture, const struct plan *plan,
				 const struct source_options *options, GError **error);
MUST_CHECK bool requests_proceed(struct link *link, uint64_t ticket, GError **error);
MUST_CHECK bool requests_file(struct link *link, Wire__GetFile *file, GError **error);

Wire__GetFile__Kind requests_kind_of(enum module_part part);
