/*
 * Where images come from: a stub, near or far, or a file. Calls block, with time limits, and belong
 * to one thread at a time; only source_cancel() may come from another. source.c dispatches to the
 * kind of source (kind.h), and then loads the modules' files.
 */
#pragma once

#include "source/target.h"

struct source;

void source_destroy(struct source *source);
DEFINE_CLEANUP(source)

const struct source_process *source_process(const struct source *source);

/* The bytes that have come from stubs so far, as they were sent; 0 for a file. */
uint64_t source_received(const struct source *source);

/*
 * Visits a service's processes one at a time, or else the source itself. Only what is visited can
 * be captured. A service fails only if all of its processes do.
 */
MUST_CHECK bool source_each_process(struct source *source, const struct process_visitor *visitor,
				    GError **error);

/* The modules as last seen, with their files, for making a plan. Valid until the next call. */
MUST_CHECK const GPtrArray *source_modules(struct source *source, GError **error);

/* Fills and seals the image, whose modules the source must outlive. `ticket`: an event's, or 0. */
MUST_CHECK bool source_capture(struct source *source, const struct plan *plan, uint64_t ticket,
			       struct image *image, GError **error);

MUST_CHECK bool source_get_status(struct source *source, struct source_status *status,
				  GError **error);

/* Reads a live target's memory while it runs. If the link is at fault, the next call says so. */
MUST_CHECK bool source_peek(struct source *source, target_addr address, void *into, size_t size);

/*
 * Between calls, this descriptor becomes readable when there may be an event; -1 for a file. Events
 * that came during a call are queued, so ask after each call too.
 */
int source_event_fd(const struct source *source);

/* False if there is no event now, or, with the error set, if there will be none again. */
MUST_CHECK bool source_next_event(struct source *source, struct source_event *event,
				  GError **error);

/* The records of proto/trace.h that have come since the last call, or NULL. */
GByteArray *source_take_spans(struct source *source);

/*
 * Lets a program go on that waits for a sample, whether or not that was taken. `ticket` is an
 * event's, or 0 for a command that waits before main.
 */
void source_proceed(struct source *source, uint64_t ticket);

/*
 * After ERROR_LINK_LOST: one try to reach the same process again. ERROR_TARGET_GONE if it has
 * ended. The descriptor for events stays the same.
 */
MUST_CHECK bool source_reconnect(struct source *source, GError **error);

/* Makes the call in progress, and all later ones, fail with ERROR_CANCELLED. */
void source_cancel(struct source *source);
