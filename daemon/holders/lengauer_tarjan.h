/* Dominators in the part of the heap that is no tree. */
#pragma once

#include "graph/graph.h"

/* What is lost keeps nothing alive that a root reaches, and what a root holds needs no more. */
static inline bool lengauer_tarjan_needs_edge(const struct graph *graph, const object_id *parents,
					      object_id from, object_id to)
{
	return parents[to] != NO_OBJECT && (graph->reached[from] || !graph->reached[to]);
}

/*
 * `is_shared` has a byte per object, set for `count` of them. `parents` is a spanning forest, with
 * NO_OBJECT for all that roots hold; the is_shared objects' entries become their dominators.
 */
void lengauer_tarjan_solve(const struct graph *graph, const uint8_t *is_shared, size_t count,
			   object_id *parents);
