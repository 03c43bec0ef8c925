/*
 * The inside of a heap. Each worker appends the objects that it finds to a sheet, a large buffer of
 * its own, as runs in ascending order of address. merge.c then merges the runs into one table.
 */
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
	struct range resident;            /* a cache: the resident range last looked up */
	GArray *runs;                     /* the last one goes on up to `next` */
	GArray *large, *claimed, *hidden; /* ranges */
	uint64_t free_bytes, returnable_bytes, overhead_bytes;
};

struct heap_store {
	struct pool *pool;
	struct heap_worker *per_worker;
	/* struct big_array: where objects wait to be merged. Workers take one at a time. */
	GArray *sheets;
	guint sheets_taken;
	pthread_mutex_t sheets_lock;
	struct big_array packed, flags;
	GArray *large;
};

/* Closes the worker's last run, and returns how many objects it has found. */
size_t reading_end_runs(struct heap_worker *local);

/* Merges all workers' objects into the heap's table, in address order. */
MUST_CHECK bool merge_objects(struct heap *heap, struct notes *notes, GError **error);
