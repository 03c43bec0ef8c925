/* Which of the target's pages go into an image, and copies of those that cannot wait. */
#pragma once

#include "proto/frame.h"
#include "stub/guard.h"
#include "stub/maps.h"

/* Pages of one mapping that are alike. */
struct run {
	struct range range;
	bool resident;
	bool is_anonymous_and_resident; /* so it must be readable */
	const uint8_t *copy;            /* NULL: they are read when they are sent */
};

/* A mapping, with what is sent of it. */
struct region {
	struct area area;
	Wire__Mapping__Contents contents;
	uint64_t resident;
	size_t first_run, run_count;
};

/* A process's /proc/PID/mem and pagemap. */
struct view {
	int memory, pagemap;
};

struct pages {
	LIST(struct region) regions;
	LIST(struct run) runs;
	uint64_t bytes; /* of all runs */

	/* Set by the caller. */
	struct view target;
	const struct maps *survey;
	uint64_t deadline;
	struct guard *guard;
	Wire__Range **left_out;
	size_t left_out_count;

	uint8_t *room; /* for copies */
	size_t room_size;
};

/* About how many bytes would be sent of a surveyed mapping. */
uint64_t pages_estimate(const struct area *area);

/* Adds the mapping as `holder`, the target or its child, has it. */
MUST_CHECK bool pages_add(struct pages *pages, const struct area *area, struct view holder);

/* Adds a region of another list, with its runs. */
MUST_CHECK bool pages_adopt(struct pages *pages, const struct pages *from,
			    const struct region *region);

/* Before the pause: maps room for copies, and takes its page faults. */
MUST_CHECK bool pages_reserve(struct pages *pages, uint64_t bytes);

/* In the pause: copies all runs from the target. False at the deadline or without memory. */
MUST_CHECK bool pages_copy(struct pages *pages);
