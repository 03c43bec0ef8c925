/*
 * Most of a heap is trees, in which an object's dominator is its parent in any spanning forest. A
 * subtree of the forest is such a tree unless a cross edge starts or ends in it, where a pointer to
 * the parent, to the object itself or to what a root holds anyway is no cross edge. So parallel
 * sweeps settle those, and only the part of the graph that is left goes to the general algorithm.
 */
#include "holders/dominators.h"

#include "holders/lengauer_tarjan.h"

struct dominators_store {
	struct pool *pool;
	struct big_array immediate, retained, preorder, is_shared;
	bool has_shared;
};

struct dominators *dominators_create(struct pool *pool)
{
	struct dominators *dominators = g_new0(struct dominators, 1);
	dominators->store = g_new0(struct dominators_store, 1);
	dominators->store->pool = pool;
	return dominators;
}

void dominators_destroy(struct dominators *dominators)
{
	struct dominators_store *store = dominators->store;
	big_array_release(&store->immediate);
	big_array_release(&store->retained);
	big_array_release(&store->preorder);
	big_array_release(&store->is_shared);
	g_free(store);
	g_free(dominators);
}

static object_id batch_end(const struct graph *graph, size_t batch)
{
	return MIN((batch + 1) * EDGES_BATCH, graph->heap->count);
}

static void start_batch(void *context, unsigned worker G_GNUC_UNUSED, size_t batch)
{
	const struct dominators *dominators = context;
	const struct forest *forest = dominators->forest;
	object_id *immediate = dominators->store->immediate.data;
	struct retained *retained = dominators->store->retained.data;
	for (object_id id = batch * EDGES_BATCH; id < batch_end(forest->graph, batch); id++) {
		immediate[id] = forest_has(forest, id) ? forest_parent(forest, id) : NO_OBJECT;
		uint64_t size = heap_size(forest->graph->heap, id);
		retained[id] = (struct retained){graph_counts(forest->graph, id) ? size : 0, 1, 0};
	}
}

static void find_cross_edges(void *context, unsigned worker, size_t batch)
{
	const struct dominators *dominators = context;
	const struct graph *graph = dominators->forest->graph;
	const object_id *parents = dominators->immediate;
	uint8_t *is_shared = dominators->store->is_shared.data;
	object_id first = batch * EDGES_BATCH, end = batch_end(graph, batch);
	const edge *last = edges_batch_end(&graph->edges, graph->heap, first);
	bool has_found = false;
	for (object_id id = first; id < end; id++) {
		struct edge_list list = edges_of(&graph->edges, id);
		for (const edge *at = list.at; at < list.at + list.count; at++) {
			if (last - at > 2 * PREFETCH_AHEAD)
				__builtin_prefetch(&parents[edge_target(at[2 * PREFETCH_AHEAD])]);
			object_id to = edge_target(*at);
			if (parents[to] == id || parents[id] == to || to == id ||
			    !lengauer_tarjan_needs_edge(graph, parents, id, to) ||
			    !forest_has(dominators->forest, id))
				continue;
			__atomic_store_n(&is_shared[id], 1, __ATOMIC_RELAXED);
			__atomic_store_n(&is_shared[to], 1, __ATOMIC_RELAXED);
			has_found = true;
		}
	}
	if (has_found)
		__atomic_store_n(&dominators->store->has_shared, true, __ATOMIC_RELAXED);
	pool_count_objects(dominators->store->pool, worker, end - first);
}

/* What is left is the ends of the cross edges, and all on the way to them. */
static void solve_shared(struct dominators *dominators)
{
	const struct forest *forest = dominators->forest;
	object_id *immediate = dominators->store->immediate.data;
	uint8_t *is_shared = dominators->store->is_shared.data;
	size_t count = 0;
	for (size_t i = forest->count; i--;) {
		object_id id = forest->order[i];
		if (!is_shared[id])
			continue;
		count++;
		if (immediate[id] != NO_OBJECT)
			is_shared[immediate[id]] = 1;
	}
	lengauer_tarjan_solve(forest->graph, is_shared, count, immediate);
}

PREFETCHER prefetch_on_the_way(const struct dominators *dominators, object_id near, object_id far)
{
	__builtin_prefetch(&dominators->immediate[far]);
	__builtin_prefetch(&dominators->retained[far], 1);
	if (dominators->immediate[near] != NO_OBJECT)
		__builtin_prefetch(&dominators->retained[dominators->immediate[near]], 1);
}

/*
 * A dominator is on every path, so it is earlier in the forest's order too. On the way up each
 * object notes how far behind its dominator it will stand, which the way down turns into a place.
 */
static void add_up(struct dominators *dominators)
{
	const object_id *order = dominators->forest->order, *immediate = dominators->immediate;
	struct retained *retained = dominators->store->retained.data, all = {0};
	for (size_t i = dominators->forest->count; i--;) {
		if (i >= 2 * PREFETCH_AHEAD)
			prefetch_on_the_way(dominators, order[i - PREFETCH_AHEAD],
					    order[i - 2 * PREFETCH_AHEAD]);
		object_id id = order[i];
		struct retained *above =
			immediate[id] == NO_OBJECT ? &all : &retained[immediate[id]];
		retained[id].place = above->count;
		above->bytes += retained[id].bytes;
		above->count += retained[id].count;
	}
}

static void place_objects(struct dominators *dominators)
{
	const object_id *order = dominators->forest->order, *immediate = dominators->immediate;
	struct retained *retained = dominators->store->retained.data;
	for (size_t i = 0, count = dominators->forest->count; i < count; i++) {
		if (i + 2 * PREFETCH_AHEAD < count)
			prefetch_on_the_way(dominators, order[i + PREFETCH_AHEAD],
					    order[i + 2 * PREFETCH_AHEAD]);
		if (immediate[order[i]] != NO_OBJECT)
			retained[order[i]].place += retained[immediate[order[i]]].place;
	}
}

static void list_batch(void *context, unsigned worker G_GNUC_UNUSED, size_t batch)
{
	const struct dominators *dominators = context;
	const struct forest *forest = dominators->forest;
	object_id *preorder = dominators->store->preorder.data;
	for (object_id id = batch * EDGES_BATCH; id < batch_end(forest->graph, batch); id++)
		if (forest_has(forest, id))
			preorder[dominators->retained[id].place] = id;
}

void dominators_build(struct dominators *dominators, const struct forest *forest)
{
	struct dominators_store *store = dominators->store;
	const struct graph *graph = forest->graph;
	size_t count = graph->heap->count, batches = pool_tasks_for(count, EDGES_BATCH);
	pool_enter_phase(store->pool, "dominators");
	object_id *immediate = big_array_reserve(&store->immediate, count * sizeof(object_id));
	*dominators = (struct dominators){
		forest, immediate,
		big_array_reserve(&store->retained, count * sizeof(struct retained)),
		big_array_reserve(&store->preorder, count * sizeof(object_id)), store};
	big_array_zeroed(&store->is_shared, count);
	store->has_shared = false;

	pool_run(store->pool, batches, start_batch, dominators);
	/* The forest may have preferred a longer path with better names. */
	for (size_t i = 0; i < graph->roots.count; i++)
		immediate[edge_target(graph->roots.at[i].to)] = NO_OBJECT;
	pool_run(store->pool, batches, find_cross_edges, dominators);
	if (store->has_shared)
		solve_shared(dominators);
	add_up(dominators);
	place_objects(dominators);
	pool_run(store->pool, batches, list_batch, dominators);
	pool_enter_phase(store->pool, NULL);
}

uint64_t *dominators_sum_groups(const struct dominators *dominators, const uint32_t *group_of,
				size_t group_count)
{
	uint64_t *sums = g_new0(uint64_t, group_count + 1);
	/* Up to this place in the preorder, an object of the group has counted everything. */
	uint32_t *counted_until = g_new0(uint32_t, group_count + 1);
	counted_until[0] = UINT32_MAX;
	const object_id *preorder = dominators->preorder;
	for (size_t i = 0, count = dominators->forest->count; i < count; i++) {
		if (i + 2 * PREFETCH_AHEAD < count) {
			__builtin_prefetch(&group_of[preorder[i + 2 * PREFETCH_AHEAD]]);
			if (i + PREFETCH_AHEAD >=
			    counted_until[group_of[preorder[i + PREFETCH_AHEAD]]])
				__builtin_prefetch(
					&dominators->retained[preorder[i + PREFETCH_AHEAD]]);
		}
		uint32_t group = group_of[preorder[i]];
		if (i >= counted_until[group]) {
			sums[group] += dominators->retained[preorder[i]].bytes;
			counted_until[group] = i + dominators->retained[preorder[i]].count;
		}
	}
	g_free(counted_until);
	return sums;
}
