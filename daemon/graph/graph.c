#include "graph/graph.h"

#include <string.h>

#include "base/frontier.h"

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
	uint8_t *reached, mark;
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

static inline bool is_leap(object_id from, object_id to)
{
	return to - from + LEAP_IDS > 2 * LEAP_IDS;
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
	uint8_t *reached = marking->reached, new_mark = marking->mark;
	edge gathered[GATHERED + FEW];
	size_t used = 0;
	if (count <= LOOKAHEAD_NARROW && worker == 0) {
		marking->leaps += is_leap(marking->last, ids[0]);
		marking->last = ids[0];
	}
	lookahead_prefetch(&marking->graph->lookahead, &edges, ids, count,
			   LOOKAHEAD_TABLES(LOOKAHEAD_TABLE(reached)));
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * PREFETCH_AHEAD < count) {
			edges_prefetch_start(&edges, ids[i + 2 * PREFETCH_AHEAD]);
			PREFETCH(&reached[ids[i + 2 * PREFETCH_AHEAD]]);
			PREFETCH(edges_of(&edges, ids[i + PREFETCH_AHEAD]).at);
		}
		if (reached[ids[i]])
			continue;
		reached[ids[i]] = new_mark;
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
static bool mark_from_pushed(const struct graph *graph, uint8_t *reached, uint8_t new_mark,
			     size_t max_leaps)
{
	struct marking marking = {.graph = graph, .reached = reached, .mark = new_mark};
	while (marking.leaps < max_leaps && frontier_advance(graph->store->frontier))
		frontier_visit(graph->store->frontier, mark, &marking);
	return marking.leaps < max_leaps;
}

void graph_reach(const struct graph *graph, const object_id *starts, size_t count, uint8_t *reached)
{
	frontier_reset(graph->store->frontier, graph->heap->count);
	for (size_t i = 0; i < count; i++)
		frontier_push(graph->store->frontier, 0, starts[i]);
	mark_from_pushed(graph, reached, true, SIZE_MAX);
}

/* Whether a short walk from there stays narrow and keeps leaping, as on a shuffled list. */
static bool starts_scattered_list(const struct graph *graph, object_id start)
{
	enum {
		WALK = 96,
		LEAST_LEVELS = 16
	};
	object_id met[WALK] = {start};
	size_t count = 1, leaps = 0;
	for (size_t next = 0, level_end = 1; next < count && count < WALK; next++) {
		if (next == level_end) {
			leaps += is_leap(met[next - 1], met[next]);
			level_end = count;
		}
		struct edge_list list = edges_of(&graph->edges, met[next]);
		for (uint32_t i = 0; i < MIN(list.count, WALK) && count < WALK; i++) {
			object_id to = edge_target(list.at[i]);
			size_t seen = 0;
			while (seen < count && met[seen] != to)
				seen++;
			if (seen == count && !graph->reached[to])
				met[count++] = to;
		}
	}
	return leaps >= LEAST_LEVELS;
}

/* Marking does not meet what is lost, but naming and paths do. This judges by a sample. */
static bool has_lost_lists(const struct graph *graph, size_t least_leaps)
{
	enum {
		SAMPLES = 256
	};
	size_t count = graph->heap->count, found = 0;
	for (uint32_t i = 1; i <= SAMPLES && count >= least_leaps; i++) {
		object_id id = (uint64_t)(i * 0x9e3779b9) * count >> 32;
		found += !graph->reached[id] && graph_counts(graph, id) &&
			 starts_scattered_list(graph, id);
	}
	return found * count / SAMPLES >= least_leaps;
}

/* Scouts read in no order, which is worth it only where all is in memory. */
static void build_lookahead(struct graph *graph)
{
	if (!graph->lookahead.routes && !big_array_is_spilling())
		lookahead_build(&graph->lookahead, graph->store->pool, &graph->edges,
				graph->reached, graph->heap->count,
				big_array_measure_room() / ROOM_SHARE);
}

static void mark_from_roots(struct graph *graph, enum reach reach, size_t many_leaps)
{
	for (const struct root *root = graph->roots.at; root < graph->roots.at + graph->roots.count;
	     root++)
		if (graph_reach_of_root(graph, root) == reach)
			frontier_push(graph->store->frontier, 0, edge_target(root->to));
	if (mark_from_pushed(graph, graph->store->reached.data, reach, many_leaps))
		return;
	build_lookahead(graph);
	mark_from_pushed(graph, graph->store->reached.data, reach, SIZE_MAX);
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
	size_t many_leaps = MAX(MANY_LEAPS, heap->count / LEAPS_SHARE);
	mark_from_roots(graph, REACH_PROGRAM, many_leaps);
	mark_from_roots(graph, REACH_SYSTEM, many_leaps);
	if (!graph->lookahead.routes && has_lost_lists(graph, many_leaps))
		build_lookahead(graph);
}

void graph_trim(struct graph *graph)
{
	frontier_trim(graph->store->frontier);
}
