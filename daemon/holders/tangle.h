/* Dominators in the part of the heap that is no tree. */
#pragma once

#include "graph/graph.h"

/* What is lost keeps nothing alive that a root reaches, and what a root holds needs no more. */
static inline bool tangle_edge_matters(const struct graph *graph, const object_id *parents,
				       object_id from, object_id to)
{
	return parents[to] != NO_OBJECT && (graph->reached[from] || !graph->reached[to]);
}

/*
 * `tangled` has a byte per object, set for `count` of them. `parents` is a spanning forest, with
 * NO_OBJECT for all that roots hold; the tangled objects' entries become their dominators.
 */
void tangle_solve(const struct graph *graph, const uint8_t *tangled, size_t count,
		  object_id *parents);
