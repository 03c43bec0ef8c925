/*
 * The worker pool. A phase of the analysis is a loop over tasks, which the workers take in turn.
 * The calling thread is worker 0. One thread drives a pool at a time, and tasks do not nest.
 */
#pragma once

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

#include "base/array.h"
#include "base/cleanup.h"

enum {
	CACHE_LINE = 64,
	POOL_MAX_WORKERS = 256
};

struct pool;

typedef void pool_task(void *context, unsigned worker, size_t task);

/* With 0 workers, one for each processor that we may use. */
struct pool *pool_create(unsigned workers);
void pool_destroy(struct pool *pool);

unsigned pool_workers(const struct pool *pool);

/* A zeroed array with a struct per worker, which is aligned to CACHE_LINE. See g_aligned_free(). */
void *pool_alloc_per_worker(const struct pool *pool, size_t size);

/* How many tasks it takes to do `count` things, `per_task` at a time. */
static inline size_t pool_tasks_for(size_t count, size_t per_task)
{
	return (count + per_task - 1) / per_task;
}

/* Runs tasks 0 to count - 1 and returns when all are done. A single task costs only a call. */
void pool_run(struct pool *pool, size_t count, pool_task *task, void *context);

/* What one worker did in one phase. */
struct phase_cost {
	const char *phase;
	unsigned worker;
	uint64_t activations, active_ns;
	uint64_t objects;
	uint64_t bytes; /* in big arrays when the phase ended; on worker 0's row */
};

/* Books all work from now on under this static name, or under none. */
void pool_enter_phase(struct pool *pool, const char *phase);
void pool_count_objects(struct pool *pool, unsigned worker, uint64_t objects);

/* Ends the phase and hands over the struct phase_cost rows booked since the last call, in order. */
GArray *pool_take_costs(struct pool *pool);
