/* Dominators in the part of the heap that is no tree. */
#pragma once

#include "graph/graph.h"

/*
 * `shared` has a bit per object, set for `count` of them. `parents` is a spanning forest, with
 * NO_OBJECT for all that roots hold; the shared objects' entries become their dominators. A parent
 * has the same reach as its child, and pointers to a firmer reach do not count.
 */
void lengauer_tarjan_solve(const struct graph *graph, struct pool *pool, const uint64_t *shared,
			   size_t count, object_id *parents);
