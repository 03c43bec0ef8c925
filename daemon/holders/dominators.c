/*
 * Most of a heap is trees, in which an object's dominator is its parent in any spanning forest. A
 * subtree of the forest is such a tree unless a cross edge starts or ends in it, where a pointer to
 * the parent, to the object itself or to what a root holds anyway is no cross edge. So parallel
 * sweeps settle those, and only the part of the graph that is left goes to the general algorithm.
 */
#include "holders/dominators.h"

#include "holders/lengauer_tarjan.h"
#include "holders/spanning.h"

/* An object with all that it dominates. */
struct subtree {
	uint32_t below; /* how many those are */
	uint32_t place;
};

struct dominators_store {
	struct pool *pool;
	struct big_array immediate, preorder, counts, bytes_before;
	/* Only while they are built. */
	const object_id *order; /* of a spanning forest: each object after its parent */
	struct big_array own_order, members, shared, subtrees;
	const struct forest *best_paths; /* NULL if they are not known, or of no use */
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
	big_array_release(&store->counts);
	big_array_release(&store->preorder);
	big_array_release(&store->bytes_before);
	g_free(store);
	g_free(dominators);
}

static object_id batch_end(const struct graph *graph, size_t batch)
{
	return MIN((batch + 1) * EDGES_BATCH, graph->heap->count);
}

/* A best path may go by a pointer that retains nothing, if the others are worse still. */
static void check_best_paths(void *context, unsigned worker G_GNUC_UNUSED, size_t batch)
{
	const struct dominators *dominators = context;
	const struct forest *forest = dominators->forest;
	const uint8_t *reached = dominators->graph->reached;
	for (object_id id = batch * EDGES_BATCH, end = batch_end(dominators->graph, batch);
	     id < end; id++)
		if (forest_has(forest, id) && forest_root(forest, id)->class == CLASS_SYSTEM &&
		    forest_parent(forest, id) != NO_OBJECT &&
		    reached[forest_parent(forest, id)] < reached[id])
			__atomic_store_n(&dominators->store->best_paths, NULL, __ATOMIC_RELAXED);
}

static void start_batch(void *context, unsigned worker G_GNUC_UNUSED, size_t batch)
{
	const struct dominators *dominators = context;
	const struct forest *forest = dominators->store->best_paths;
	object_id *immediate = dominators->store->immediate.data;
	for (object_id id = batch * EDGES_BATCH; id < batch_end(dominators->graph, batch); id++) {
		bool is_known = forest && forest_has(forest, id);
		immediate[id] = is_known ? forest_parent(forest, id) : NO_OBJECT;
		if (is_known)
			bits_set(dominators->store->members.data, id);
	}
}

static inline bool is_member(const struct dominators *dominators, object_id id)
{
	return bits_test(dominators->store->members.data, id);
}

static inline bool is_cross_edge(const struct dominators *dominators, object_id from, object_id to)
{
	const object_id *parents = dominators->immediate;
	const uint8_t *reached = dominators->graph->reached;
	return parents[to] != from && parents[from] != to && to != from &&
	       parents[to] != NO_OBJECT && reached[from] >= reached[to] &&
	       is_member(dominators, from);
}

static void find_cross_edges(void *context, unsigned worker, size_t batch)
{
	const struct dominators *dominators = context;
	const struct graph *graph = dominators->graph;
	uint64_t *shared = dominators->store->shared.data;
	object_id first = batch * EDGES_BATCH, end = batch_end(graph, batch);
	const edge *last = edges_batch_end(&graph->edges, graph->heap, first);
	bool has_found = false;
	for (object_id id = first; id < end; id++) {
		struct edge_list list = edges_of(&graph->edges, id);
		for (const edge *at = list.at; at < list.at + list.count; at++) {
			/* In a dense graph most ends are soon known, and need no closer look. */
			object_id later = edge_target(at[MIN(last - at - 1, 2 * PREFETCH_AHEAD)]);
			if (!has_found || !bits_test(shared, later))
				PREFETCH(&dominators->immediate[later]);
			object_id to = edge_target(*at);
			if ((bits_test(shared, id) && bits_test(shared, to)) ||
			    !is_cross_edge(dominators, id, to))
				continue;
			bits_set_atomically(shared, id);
			bits_set_atomically(shared, to);
			has_found = true;
		}
		has_found |= bits_test(shared, id);
	}
	if (has_found)
		__atomic_store_n(&dominators->store->has_shared, true, __ATOMIC_RELAXED);
	pool_count_objects(dominators->store->pool, worker, end - first);
}

/* What is left is the ends of the cross edges, and all on the way to them. */
static void solve_shared(struct dominators *dominators)
{
	object_id *immediate = dominators->store->immediate.data;
	uint64_t *shared = dominators->store->shared.data;
	size_t count = 0;
	for (size_t i = dominators->count; i--;) {
		PREFETCH(&immediate[dominators->store->order[i - MIN(i, 2 * PREFETCH_AHEAD)]]);
		object_id id = dominators->store->order[i];
		if (!bits_test(shared, id))
			continue;
		count++;
		if (immediate[id] != NO_OBJECT)
			bits_set(shared, immediate[id]);
	}
	lengauer_tarjan_solve(dominators->graph, dominators->store->pool, shared, count, immediate);
}

PREFETCHER prefetch_on_the_way(const object_id *immediate, const struct subtree *subtrees,
			       object_id near, object_id far)
{
	PREFETCH(&immediate[far]);
	PREFETCH(&subtrees[far]);
	if (immediate[near] != NO_OBJECT)
		PREFETCH(&subtrees[immediate[near]]);
}

/*
 * A dominator is on every path, so it is earlier in the forest's order too. On the way up each
 * object notes how far behind its dominator it will stand, which the way down turns into a place.
 */
static void count_subtrees(const struct dominators *dominators, struct subtree *subtrees)
{
	const object_id *order = dominators->store->order, *immediate = dominators->immediate;
	struct subtree all = {0};
	for (size_t i = dominators->count; i--;) {
		if (i >= 2 * PREFETCH_AHEAD)
			prefetch_on_the_way(immediate, subtrees, order[i - PREFETCH_AHEAD],
					    order[i - 2 * PREFETCH_AHEAD]);
		object_id id = order[i];
		struct subtree *above =
			immediate[id] == NO_OBJECT ? &all : &subtrees[immediate[id]];
		subtrees[id].place = above->below;
		above->below += subtrees[id].below + 1;
	}
}

static void place_subtrees(const struct dominators *dominators, struct subtree *subtrees)
{
	const object_id *order = dominators->store->order, *immediate = dominators->immediate;
	for (size_t i = 0, count = dominators->count; i < count; i++) {
		if (i + 2 * PREFETCH_AHEAD < count)
			prefetch_on_the_way(immediate, subtrees, order[i + PREFETCH_AHEAD],
					    order[i + 2 * PREFETCH_AHEAD]);
		if (immediate[order[i]] != NO_OBJECT)
			subtrees[order[i]].place += subtrees[immediate[order[i]]].place + 1;
	}
}

static void list_objects(void *context, unsigned worker G_GNUC_UNUSED, size_t batch)
{
	const struct dominators *dominators = context;
	const struct subtree *subtrees = dominators->store->subtrees.data;
	object_id *preorder = dominators->store->preorder.data;
	uint32_t *counts = dominators->store->counts.data;
	for (object_id id = batch * EDGES_BATCH; id < batch_end(dominators->graph, batch); id++) {
		if (is_member(dominators, id)) {
			preorder[subtrees[id].place] = id;
			counts[subtrees[id].place] = subtrees[id].below + 1;
		}
	}
}

static void list_sizes(void *context, unsigned worker G_GNUC_UNUSED, size_t batch)
{
	const struct dominators *dominators = context;
	const struct graph *graph = dominators->graph;
	const struct subtree *subtrees = dominators->store->subtrees.data;
	uint64_t *sizes = (uint64_t *)dominators->store->bytes_before.data + 1;
	for (object_id id = batch * EDGES_BATCH; id < batch_end(graph, batch); id++)
		if (is_member(dominators, id))
			sizes[subtrees[id].place] =
				graph_counts(graph, id) ? heap_size(graph->heap, id) : 0;
}

/* Leaves each object's parent in `immediate`. */
static void take_spanning_forest(struct dominators *dominators, const struct names *names,
				 const struct keys *keys)
{
	struct dominators_store *store = dominators->store;
	const struct graph *graph = dominators->graph;
	size_t count = graph->heap->count;
	struct spanning spanning = {0};
	spanning.parents = big_array_scattered(&store->immediate, count * sizeof(object_id));
	spanning.members = big_array_zeroed(&store->members, bits_size(count));
	dominators->immediate = spanning.parents;
	store->best_paths = dominators->forest;
	if (store->best_paths)
		pool_run(store->pool, pool_tasks_for(count, EDGES_BATCH), check_best_paths,
			 dominators);
	pool_run(store->pool, pool_tasks_for(count, EDGES_BATCH), start_batch, dominators);
	if (!store->best_paths) {
		spanning.order = big_array_reserve(&store->own_order, count * sizeof(object_id));
		spanning_build(&spanning, store->pool, graph, names, keys);
	}
	store->order = store->best_paths ? store->best_paths->order : spanning.order;
	dominators->count = store->best_paths ? store->best_paths->count : spanning.count;
	/* The forest may have preferred a longer path with better names. */
	for (size_t i = 0; i < graph->roots.count; i++)
		spanning.parents[edge_target(graph->roots.at[i].to)] = NO_OBJECT;
}

static void find_immediate(struct dominators *dominators)
{
	struct dominators_store *store = dominators->store;
	size_t count = dominators->graph->heap->count, batches = pool_tasks_for(count, EDGES_BATCH);
	big_array_zeroed(&store->shared, bits_size(count));
	store->has_shared = false;
	pool_run(store->pool, batches, find_cross_edges, dominators);
	if (store->has_shared)
		solve_shared(dominators);
	big_array_release(&store->shared);
}

/* Each step writes to 8 bytes per object, which is all that must be in memory if that is short. */
static void list_in_preorder(struct dominators *dominators)
{
	struct dominators_store *store = dominators->store;
	size_t objects = dominators->graph->heap->count, count = dominators->count;
	size_t batches = pool_tasks_for(objects, EDGES_BATCH);
	struct subtree *subtrees = big_array_zeroed(&store->subtrees, objects * sizeof(*subtrees));
	count_subtrees(dominators, subtrees);
	place_subtrees(dominators, subtrees);
	big_array_release(&store->own_order);

	dominators->preorder = big_array_scattered(&store->preorder, count * sizeof(object_id));
	dominators->counts = big_array_scattered(&store->counts, count * sizeof(uint32_t));
	pool_run(store->pool, batches, list_objects, dominators);

	uint64_t *sums = big_array_scattered(&store->bytes_before, (count + 1) * sizeof(*sums));
	dominators->bytes_before = sums;
	pool_run(store->pool, batches, list_sizes, dominators);
	big_array_release(&store->subtrees);
	big_array_release(&store->members);
	sums[0] = 0;
	for (size_t place = 0; place < count; place++)
		sums[place + 1] += sums[place];
}

void dominators_build(struct dominators *dominators, const struct graph *graph,
		      const struct names *names, const struct keys *keys,
		      const struct forest *forest)
{
	pool_enter_phase(dominators->store->pool, "dominators");
	dominators->graph = graph;
	dominators->forest = forest;
	take_spanning_forest(dominators, names, keys);
	find_immediate(dominators);
	list_in_preorder(dominators);
	pool_enter_phase(dominators->store->pool, NULL);
}

uint64_t *dominators_sum_groups(const struct dominators *dominators, const uint32_t *group_of,
				size_t group_count)
{
	uint64_t *sums = g_new0(uint64_t, group_count + 1);
	/* Up to this place in the preorder, an object of the group has counted everything. */
	uint32_t *counted_until = g_new0(uint32_t, group_count + 1);
	counted_until[0] = UINT32_MAX;
	const object_id *preorder = dominators->preorder;
	for (size_t i = 0, count = dominators->count; i < count; i++) {
		if (i + 2 * PREFETCH_AHEAD < count)
			PREFETCH(&group_of[preorder[i + 2 * PREFETCH_AHEAD]]);
		uint32_t group = group_of[preorder[i]];
		if (i >= counted_until[group]) {
			struct retained retained = dominators_retained(dominators, i);
			sums[group] += retained.bytes;
			counted_until[group] = i + retained.count;
		}
	}
	g_free(counted_until);
	return sums;
}
