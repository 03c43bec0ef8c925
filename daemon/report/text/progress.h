/* How far a capture is, for the user who waits for it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/cleanup.h"

struct progress;

struct progress *progress_create(void);
void progress_destroy(struct progress *progress);
DEFINE_CLEANUP(progress)

void progress_restart(struct progress *progress);

/*
 * Both fit source_options.progress. The first only notes the figures, for another thread to show.
 * The second also shows them on a terminal, as a panel that the caller removes.
 */
void progress_note(void *context, uint64_t bytes, uint64_t expected_bytes);
void progress_show(void *context, uint64_t bytes, uint64_t expected_bytes);

/* Appends a few words and a bar. False, with nothing appended, while it is too early to bother. */
bool progress_describe(const struct progress *progress, GString *text);
