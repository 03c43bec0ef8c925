/* The inside of a heap: what the readers have found, before and after it is put in order. */
#pragma once

#include <pthread.h>

#include "heap/reader.h"

/* Packed objects of one reader that came in ascending order. */
struct object_run {
	const uint64_t *from;
	size_t count;
	uint8_t flags;
};

/* What one worker has found. */
struct heap_worker {
	_Alignas(CACHE_LINE) uint64_t *next;
	uint64_t *sheet_end;
	/* Where the run's next object may lie: after the last one, in the same captured range. */
	struct range room;
	uint8_t flags;
	struct range resident;            /* the last one that was asked for */
	GArray *runs;                     /* the last one goes on up to `next` */
	GArray *large, *claimed, *hidden; /* ranges */
	uint64_t free_bytes, returnable_bytes, overhead_bytes;
};

struct heap_store {
	struct pool *pool;
	struct heap_worker *per_worker;
	/* struct big_array: where objects wait to be merged. Lanes take one at a time. */
	GArray *sheets;
	guint sheets_taken;
	pthread_mutex_t sheets_lock;
	struct big_array packed, flags;
	GArray *large;
};

/* Closes the last run, and returns how many objects the local has. */
size_t reading_end_runs(struct heap_worker *local);

/* Puts the per_worker' objects in address order, as the heap's table. */
MUST_CHECK bool merge_objects(struct heap *heap, struct notes *notes, GError **error);
