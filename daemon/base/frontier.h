/*
 * A breadth-first walk over dense ids, level by level. Pushing an id puts it in the next level,
 * once however often it is pushed. A level is visited in ascending order, which turns a walk over a
 * shuffled heap into sweeps that the processor can prefetch. Wide levels go to all workers; narrow
 * ones stay on the caller, so that a long list pays for no barriers.
 */
#pragma once

#include <stdbool.h>

#include "base/pool.h"

struct frontier;

/* `ids` ascend. No two calls for one level share an id. */
typedef void frontier_visitor(void *context, unsigned worker, const uint32_t *ids, size_t count);

struct frontier *frontier_create(struct pool *pool);
void frontier_destroy(struct frontier *frontier);

/* Empties it, for a walk over the ids below `id_count`. */
void frontier_reset(struct frontier *frontier, uint32_t id_count);

/* Gives back most of its memory, until the next reset. */
void frontier_trim(struct frontier *frontier);

void frontier_push(struct frontier *frontier, unsigned worker, uint32_t id);

/* The same for many, and faster. Each id's top bit is ignored. */
void frontier_push_all(struct frontier *frontier, unsigned worker, const uint32_t *ids,
		       size_t count);

/* Pushes the current level of another frontier of the same size. Not while workers run. */
void frontier_push_level(struct frontier *frontier, const struct frontier *other);

/* Makes what was pushed the current level. False if nothing was. */
bool frontier_advance(struct frontier *frontier);

/* Visits the current level. It may be visited more than once. */
void frontier_visit(struct frontier *frontier, frontier_visitor *visit, void *context);
