/*
 * Decides, before each stage of an analysis, what has to go to spill files so that the stage fits
 * in the daemon's room. The image goes first, as it is written once and in order; then the arrays.
 * What fits neither way is an ERROR_SKIPPED, before the work begins.
 */
#pragma once

#include "source/source.h"

/* Sets how much of the next image may be in memory. Returns the most that it can be in all. */
uint64_t budget_plan_image(struct image *image);

/* After a skipped capture: if the target is too large for memory, adds why it was not spilled. */
void budget_explain_skip(struct source *source, const struct image *image, GError **error);

/* What a stage adds to the big arrays, in bytes. */
struct budget_need {
	uint64_t objects;
	uint64_t bytes;
	uint64_t scattered; /* the most that it writes to in no order at one time */
};

MUST_CHECK bool budget_make_room(struct image *image, struct budget_need need, GError **error);

/* Leaves all the room to the page cache, if that is short of it. */
void budget_end_stage(void);
