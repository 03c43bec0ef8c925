/* The inside of a heap: what the readers have found, before and after it is put in order. */
#pragma once

#include "heap/reader.h"

/* Objects of one reader that came in ascending order. */
struct object_run {
	size_t first; /* in the lane */
	uint8_t flags;
};

/* What one worker has found. */
struct heap_lane {
	_Alignas(CACHE_LINE) struct big_array packed;
	size_t count;
	/* Where the run's next object may lie: after the last one, in the same captured range. */
	struct range room;
	uint8_t flags;
	struct range resident; /* the last one that was asked for */
	GArray *runs;
	GArray *large, *claimed, *hidden; /* ranges */
	uint64_t free_bytes, overhead_bytes;
};

struct heap_store {
	struct pool *pool;
	struct heap_lane *lanes;
	struct big_array packed, flags;
	GArray *large;
	struct reading readings[OBJECT_READER_MASK + 1];
	bool found[OBJECT_READER_MASK + 1];
};

/* Puts the lanes' objects in address order, as the heap's table. */
MUST_CHECK bool merge_lanes(struct heap *heap, struct notes *notes, GError **error);
