/* Dominators in the part of the heap that is no tree. */
#pragma once

#include "graph/graph.h"

/*
 * `shared` has a bit per object, set for `count` of them. `parents` is a spanning forest, with
 * NO_OBJECT for all that roots hold; the shared objects' entries become their dominators. What is
 * lost keeps nothing alive that a root reaches.
 */
void lengauer_tarjan_solve(const struct graph *graph, struct pool *pool, const uint64_t *shared,
			   size_t count, object_id *parents);
