#include "graph/graph.h"

#include <string.h>

#include "base/frontier.h"
#include "base/room.h"

enum {
	/*
	 * A leap is a step from one narrow level to a distant id, and so a likely cache miss. The
	 * lookahead is built after MANY_LEAPS, or one per LEAPS_SHARE objects if that is more.
	 */
	MANY_LEAPS = 1 << 14,
	LEAPS_SHARE = 64,
	LEAP_IDS = 256, /* a shorter step mostly stays in the cache */
	ROOM_SHARE = 4, /* the stages after this one need the rest */
};

struct graph_store {
	struct pool *pool;
	struct frontier *frontier;
	struct big_array reached;
};

struct marking {
	const struct graph *graph;
	uint8_t *reached;
	size_t leaps; /* from one narrow level to the next; only worker 0 counts */
	object_id last;
};

struct graph *graph_create(struct pool *pool)
{
	struct graph *graph = g_new0(struct graph, 1);
	graph->store = g_new0(struct graph_store, 1);
	graph->store->pool = pool;
	graph->store->frontier = frontier_create(pool);
	return graph;
}

void graph_destroy(struct graph *graph)
{
	roots_release(&graph->roots);
	edges_release(&graph->edges);
	lookahead_release(&graph->lookahead);
	frontier_destroy(graph->store->frontier);
	big_array_release(&graph->store->reached);
	g_free(graph->store);
	g_free(graph);
}

/*
 * Marks a level's objects and pushes their targets. `reached` is tested here, in order of ids, and
 * not when pushing, where the accesses would be random.
 */
static void mark(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	enum {
		FEW = 4,
		GATHERED = 512
	};
	struct marking *marking = context;
	const struct edges edges = marking->graph->edges;
	struct graph_store *store = marking->graph->store;
	uint8_t *reached = marking->reached;
	edge gathered[GATHERED + FEW];
	size_t used = 0;
	if (count <= LOOKAHEAD_NARROW && worker == 0) {
		marking->leaps += ids[0] - marking->last + LEAP_IDS > 2 * LEAP_IDS;
		marking->last = ids[0];
	}
	lookahead_prefetch(&marking->graph->lookahead, &edges, ids, count,
			   LOOKAHEAD_TABLES(LOOKAHEAD_TABLE(reached)));
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * PREFETCH_AHEAD < count) {
			edges_prefetch_start(&edges, ids[i + 2 * PREFETCH_AHEAD]);
			__builtin_prefetch(&reached[ids[i + 2 * PREFETCH_AHEAD]]);
			__builtin_prefetch(edges_of(&edges, ids[i + PREFETCH_AHEAD]).at);
		}
		if (reached[ids[i]])
			continue;
		reached[ids[i]] = 1;
		struct edge_list list = edges_of(&edges, ids[i]);
		if (list.count > FEW) {
			frontier_push_all(store->frontier, worker, list.at, list.count);
			continue;
		}
		G_STATIC_ASSERT(FEW <= (int)EDGES_SLACK);
		memcpy(gathered + used, list.at, FEW * sizeof(edge));
		used += list.count;
		if (used >= GATHERED) {
			frontier_push_all(store->frontier, worker, gathered, used);
			used = 0;
		}
	}
	frontier_push_all(store->frontier, worker, gathered, used);
	pool_count_objects(store->pool, worker, count);
}

/* Returns false if it has stopped early, after that many leaps. */
static bool mark_from_pushed(const struct graph *graph, uint8_t *reached, size_t max_leaps)
{
	struct marking marking = {.graph = graph, .reached = reached};
	while (marking.leaps < max_leaps && frontier_advance(graph->store->frontier))
		frontier_visit(graph->store->frontier, mark, &marking);
	return marking.leaps < max_leaps;
}

void graph_reach(const struct graph *graph, const object_id *starts, size_t count, uint8_t *reached)
{
	frontier_reset(graph->store->frontier, graph->heap->count);
	for (size_t i = 0; i < count; i++)
		frontier_push(graph->store->frontier, 0, starts[i]);
	mark_from_pushed(graph, reached, SIZE_MAX);
}

void graph_build(struct graph *graph, const struct heap *heap, struct notes *notes)
{
	struct graph_store *store = graph->store;
	graph->heap = heap;
	lookahead_release(&graph->lookahead);
	pool_enter_phase(store->pool, "roots");
	roots_find(&graph->roots, store->pool, heap, notes);
	pool_enter_phase(store->pool, "edges");
	edges_find(&graph->edges, store->pool, heap, notes);

	pool_enter_phase(store->pool, "reach");
	graph->reached = big_array_zeroed(&store->reached, heap->count);
	frontier_reset(store->frontier, heap->count);
	for (size_t i = 0; i < graph->roots.count; i++)
		frontier_push(store->frontier, 0, edge_target(graph->roots.at[i].to));
	if (mark_from_pushed(graph, store->reached.data,
			     MAX(MANY_LEAPS, heap->count / LEAPS_SHARE)))
		return;
	lookahead_build(&graph->lookahead, store->pool, &graph->edges, graph->reached, heap->count,
			room_left() / ROOM_SHARE);
	mark_from_pushed(graph, store->reached.data, SIZE_MAX);
}

void graph_trim(struct graph *graph)
{
	frontier_trim(graph->store->frontier);
}
