/* A breadth-first walk. The worker that is first to set an object's bit chooses its parent. */
#include "holders/spanning.h"

#include <string.h>

#include "base/frontier.h"
#include "holders/lost.h"

enum {
	ADOPTIONS = 128
};

struct walk {
	struct spanning *spanning;
	const struct graph *graph;
	struct frontier *frontier;
};

/* Children and their parents, whose entries are on their way into the cache. */
struct adoptions {
	size_t count;
	object_id children[ADOPTIONS], parents[ADOPTIONS];
};

static inline bool join(struct spanning *spanning, object_id id)
{
	uint64_t bit = UINT64_C(1) << id % 64;
	return !bits_test(spanning->members, id) &&
	       !(__atomic_fetch_or(&spanning->members[id / 64], bit, __ATOMIC_RELAXED) & bit);
}

static void adopt(const struct walk *walk, unsigned worker, struct adoptions *adoptions)
{
	for (size_t i = 0; i < adoptions->count; i++)
		walk->spanning->parents[adoptions->children[i]] = adoptions->parents[i];
	frontier_push_all(walk->frontier, worker, adoptions->children, adoptions->count);
	adoptions->count = 0;
}

static void visit(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	const struct walk *walk = context;
	struct spanning *spanning = walk->spanning;
	const struct edges *edges = &walk->graph->edges;
	lookahead_prefetch(&walk->graph->lookahead, edges, ids, count,
			   LOOKAHEAD_TABLES(LOOKAHEAD_TABLE(spanning->parents)));
	struct adoptions adoptions;
	adoptions.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * PREFETCH_AHEAD < count) {
			edges_prefetch_start(edges, ids[i + 2 * PREFETCH_AHEAD]);
			PREFETCH(edges_of(edges, ids[i + PREFETCH_AHEAD]).at);
		}
		struct edge_list list = edges_of(edges, ids[i]);
		for (uint32_t k = 0; k < list.count; k++) {
			object_id child = edge_target(list.at[k]);
			if (!join(spanning, child))
				continue;
			PREFETCH(&spanning->parents[child]);
			adoptions.children[adoptions.count] = child;
			adoptions.parents[adoptions.count++] = ids[i];
			if (adoptions.count == ADOPTIONS)
				adopt(walk, worker, &adoptions);
		}
	}
	size_t place = __atomic_fetch_add(&spanning->count, count, __ATOMIC_RELAXED);
	memcpy(spanning->order + place, ids, count * sizeof(*ids));
	adopt(walk, worker, &adoptions);
}

static void start_at(const struct walk *walk, object_id id)
{
	if (join(walk->spanning, id))
		frontier_push(walk->frontier, 0, id);
}

static void walk_on(struct walk *walk)
{
	while (frontier_advance(walk->frontier))
		frontier_visit(walk->frontier, visit, walk);
}

static void walk_from_roots(struct walk *walk, enum reach reach)
{
	const struct graph *graph = walk->graph;
	for (size_t i = 0; i < graph->roots.count; i++)
		if (graph->reached[edge_target(graph->roots.at[i].to)] == reach)
			start_at(walk, edge_target(graph->roots.at[i].to));
	walk_on(walk);
}

void spanning_build(struct spanning *spanning, struct pool *pool, const struct graph *graph,
		    const struct names *names, const struct keys *keys)
{
	g_autoptr(GArray) heads = lost_find_heads(graph, names, keys);
	struct walk walk = {spanning, graph, frontier_create(pool)};
	frontier_reset(walk.frontier, graph->heap->count);
	spanning->count = 0;
	walk_from_roots(&walk, REACH_PROGRAM);
	walk_from_roots(&walk, REACH_SYSTEM);
	FOR_EACH_IN (const struct lost_head, head, heads)
		start_at(&walk, head->id);
	walk_on(&walk);
	frontier_destroy(walk.frontier);
}
