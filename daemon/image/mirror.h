/*
 * Our copy of the target's pages. Each 256 MiB of the target's addresses that holds a captured
 * mapping has a window of ours, and neighbouring windows are neighbours here too. So a mapping is
 * one piece of memory, an untouched page reads as zero and costs nothing, and the next sample of
 * the same target lands on pages that are already faulted in. Where memory is short, the
 * windows are sparse spill files instead (base/spill.h).
 */
#pragma once

#include "base/error.h"
#include "base/ranges.h"

/* Windows are small, since a process needs four or more and ulimit -v counts them in full. */
enum {
	MIRROR_WINDOW_SHIFT = 28
};

struct mirror {
	uint8_t **windows;
	GArray *spans;   /* runs of windows, in address order */
	GArray *written; /* ranges: pages that may not be zero */
	struct prefault *prefault;
	bool is_spilled;
};

void mirror_init(struct mirror *mirror);
void mirror_release(struct mirror *mirror);

/* Provides windows for exactly these ranges. The `kept` pages among them stay as they are. */
MUST_CHECK bool mirror_cover(struct mirror *mirror, const GArray *ranges, const GArray *kept,
			     GError **error);

/* Starts to get memory for these ranges, most of whose pages are about to be written. */
void mirror_expect(struct mirror *mirror, const GArray *ranges);

/* Where to write these pages. */
uint8_t *mirror_place(struct mirror *mirror, struct range pages);

/* Writes them. For a spilled mirror this is the faster way, and tells of a full disk. */
MUST_CHECK bool mirror_write(struct mirror *mirror, struct range pages, const uint8_t *bytes,
			     GError **error);

/* Moves the pages to files, for good. After a failure they are lost. */
MUST_CHECK bool mirror_spill(struct mirror *mirror, GError **error);

/* Zeroes every page but these. */
void mirror_keep_only(struct mirror *mirror, const GArray *pages);

/* Zeroes about this many bytes of the pages, and gives their memory back. */
void mirror_give_back(struct mirror *mirror, uint64_t size);

static inline uint8_t *mirror_at(const struct mirror *mirror, target_addr address)
{
	return mirror->windows[address >> MIRROR_WINDOW_SHIFT] +
	       (address & ((UINT64_C(1) << MIRROR_WINDOW_SHIFT) - 1));
}
