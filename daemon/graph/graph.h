/*
 * The roots, the edges between objects, and which objects the roots reach. All of it is
 * conservative unless a runtime knows better, and none of it depends on names. Reachability is a
 * parallel breadth-first marking (base/frontier.h). If that meets a long, scattered list, it stops
 * to build a lookahead, and goes on with prefetching. Lost lists get one too, for the later walks.
 */
#pragma once

#include "graph/lookahead.h"
#include "graph/roots.h"
#include "heap/reader.h"

/* A pointer to an object that is reached more firmly than its own retains nothing. */
enum reach {
	REACH_NONE,
	REACH_SYSTEM,      /* only from the system's libraries, whose buffers keep old pointers */
	REACH_PROGRAM = 3, /* so the lowest bit tells whether it is reached */
};

struct graph {
	const struct heap *heap;
	struct roots roots;
	struct edges edges;
	const uint8_t *reached;     /* per object: an enum reach */
	struct lookahead lookahead; /* only if there is a long list */
	struct graph_store *store;
};

struct graph *graph_create(struct pool *pool);
void graph_destroy(struct graph *graph);

void graph_build(struct graph *graph, const struct heap *heap, struct notes *notes);

/* Gives back the memory that only building needs. */
void graph_trim(struct graph *graph);

static inline enum reach graph_reach_of_root(const struct graph *graph, const struct root *root)
{
	return roots_area(&graph->roots, root)->is_of_system ? REACH_SYSTEM : REACH_PROGRAM;
}

/* Sets a byte in `reached`, which starts zeroed, for these objects and all that they reach. */
void graph_reach(const struct graph *graph, const object_id *starts, size_t count,
		 uint8_t *reached);

/* Whether a census counts it: not a mere node, nor a collected heap's garbage. */
static inline bool graph_counts(const struct graph *graph, object_id id)
{
	return !(graph->heap->flags[id] & OBJECT_UNCOUNTED) &&
	       (graph->reached[id] || !heap_reader_of(graph->heap, id)->is_collected);
}
