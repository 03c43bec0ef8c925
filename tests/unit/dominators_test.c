/* Dominators, retained sizes and lost heads, against oracles that try every object in turn. */
#include <string.h>

#include "census/selection.h"
#include "holders/lost.h"
#include "holders/outline.h"
#include "tests/support/toy_heap.h"

enum {
	MAX_NODES = 60,
	MAX_POINTERS = 3,
	SIZES = 3,
	ROUNDS = 400
};

typedef uint64_t node_set;

#define NODE(index) ((node_set)1 << (index))

/* Node i is object i, as the toy allocates in ascending order. */
struct model {
	unsigned count;
	uint64_t sizes[MAX_NODES];
	node_set targets[MAX_NODES], roots, system_roots;
	struct analysis *analysis;
};

/* From nearly a tree, with or without pointers back, to no structure at all. */
static void link_model(struct model *model, GRand *random)
{
	bool has_tree = g_rand_int_range(random, 0, 4), points_back = g_rand_boolean(random);
	int reach = g_rand_boolean(random) ? 3 : MAX_NODES;
	for (int node = 1; has_tree && node < (int)model->count; node++) {
		int parent = g_rand_int_range(random, MAX(node - reach, 0), node);
		if (__builtin_popcountll(model->targets[parent]) == MAX_POINTERS)
			continue;
		model->targets[parent] |= NODE(node);
		model->targets[node] |= points_back ? NODE(parent) : 0;
	}
	for (int left = g_rand_int_range(random, 0, g_rand_boolean(random) ? 5 : 120); left--;) {
		node_set *targets = &model->targets[g_rand_int_range(random, 0, (int)model->count)];
		if (__builtin_popcountll(*targets) < MAX_POINTERS)
			*targets |= NODE(g_rand_int_range(random, 0, (int)model->count));
	}
	model->roots = g_rand_int_range(random, 0, 8) ? NODE(0) : 0;
	for (int left = g_rand_int_range(random, 0, 3); left--;)
		model->roots |= NODE(g_rand_int_range(random, 0, (int)model->count));
	for (int left = g_rand_int_range(random, 0, 3); left--;)
		model->system_roots |= NODE(g_rand_int_range(random, 0, (int)model->count));
}

static struct model make_model(unsigned seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	struct model model = {.count = g_rand_int_range(random, 1, MAX_NODES + 1)};
	link_model(&model, random);
	struct toy_heap *toy = toy_heap_create(1 << 16);
	target_addr addresses[MAX_NODES];
	for (unsigned node = 0; node < model.count; node++) {
		model.sizes[node] = 40 + 16 * g_rand_int_range(random, 0, SIZES);
		addresses[node] = toy_heap_allocate(toy, model.sizes[node]);
	}
	for (unsigned node = 0; node < model.count; node++) {
		target_addr slot = addresses[node];
		for (node_set left = model.targets[node]; left;
		     left &= left - 1, slot += TARGET_WORD)
			toy_heap_store(toy, slot, addresses[__builtin_ctzll(left)]);
		if (model.roots & NODE(node))
			toy_heap_store(toy, toy_heap_global(node), addresses[node]);
		if (model.system_roots & NODE(node))
			toy_heap_store_in_system(toy, node, addresses[node]);
	}
	model.analysis = toy_heap_analyse(toy, 1 + seed % 2);
	assert_int_equal(model.analysis->heap->count, model.count);
	return model;
}

static node_set reach(const struct model *model, node_set starts, node_set removed)
{
	node_set reached = starts & ~removed;
	for (node_set before = 0; before != reached;) {
		before = reached;
		for (unsigned node = 0; node < model->count; node++)
			if (reached & NODE(node))
				reached |= model->targets[node] & ~removed;
	}
	return reached;
}

static node_set find_heads(const struct model *model)
{
	const struct analysis *analysis = model->analysis;
	g_autoptr(GArray) heads = lost_find_heads(analysis->graph, analysis->names, analysis->keys);
	node_set set = 0;
	for (guint i = 0; i < heads->len; i++)
		set |= NODE(g_array_index(heads, struct lost_head, i).id);
	return set;
}

/* What goes when the node is removed: of what the program reaches, or the system, or nothing. */
static node_set dominated_by(const struct model *model, node_set heads, unsigned node)
{
	node_set own = reach(model, model->roots, 0),
		 live = own | reach(model, model->system_roots, 0);
	if (own & NODE(node))
		return own & ~reach(model, model->roots | (model->system_roots & own), NODE(node));
	if (live & NODE(node))
		return live & ~own & ~reach(model, model->system_roots, own | NODE(node));
	return reach(model, heads, live) & ~reach(model, heads, live | NODE(node));
}

static uint64_t bytes_of(const struct model *model, node_set nodes)
{
	uint64_t bytes = 0;
	for (; nodes; nodes &= nodes - 1)
		bytes += model->sizes[__builtin_ctzll(nodes)];
	return bytes;
}

static struct census *count_retained(struct analysis *analysis)
{
	struct selection_options options = {.retained = true};
	struct group_by by;
	assert_true(group_by_parse("size", &by, NULL));
	OWNED(selection) selection = selection_create(&options, analysis, NULL);
	return selection_count(selection, &by);
}

static void check_objects(const struct model *model, const node_set *dominated)
{
	const struct dominators *dominators = analysis_dominators(model->analysis);
	for (unsigned node = 0; node < model->count; node++) {
		object_id nearest = NO_OBJECT;
		for (unsigned other = 0; other < model->count; other++)
			if (other != node && dominated[other] & NODE(node) &&
			    (nearest == NO_OBJECT || dominated[nearest] & NODE(other)))
				nearest = other;
		assert_int_equal(dominators->immediate[node], nearest);
		/* Now as a place. */
		assert_int_equal(dominators_retained(dominators, node).bytes,
				 bytes_of(model, dominated[dominators->preorder[node]]));
	}
}

static void check_keys(const struct model *model, const node_set *dominated)
{
	OWNED(census) census = count_retained(model->analysis);
	for (guint i = 0; i < census->rows->len; i++) {
		node_set all = 0;
		for (unsigned node = 0; node < model->count; node++)
			all |= model->sizes[node] == census_row(census, i)->max ? dominated[node]
										: 0;
		assert_int_equal(census_row(census, i)->retained, bytes_of(model, all));
	}
}

static void check_outline(const struct model *model)
{
	g_autoptr(GArray) outline = outline_create(analysis_dominators(model->analysis), 1000);
	const struct outline_node *nodes = (const struct outline_node *)outline->data;
	assert_int_equal(nodes[0].retained, bytes_of(model, NODE(model->count) - 1));
	assert_int_equal(nodes[0].count, model->count);
	uint64_t *below = testing_defer(g_free, g_new0(uint64_t, outline->len));
	for (guint i = 1; i < outline->len; i++) {
		assert_true(nodes[i].parent < i);
		below[nodes[i].parent] += nodes[i].retained;
		assert_true(below[nodes[i].parent] <= nodes[nodes[i].parent].retained);
	}
}

/* The heads reach all that is lost, and whatever reaches a head is in a cycle with it. */
static void check_heads(const struct model *model, node_set heads)
{
	node_set live = reach(model, model->roots | model->system_roots, 0);
	assert_int_equal(reach(model, heads, live), (NODE(model->count) - 1) & ~live);
	for (unsigned node = 0; node < model->count; node++) {
		node_set above = reach(model, NODE(node), live) & heads & ~NODE(node);
		assert_true(!above || !(heads & NODE(node)));
		for (; above; above &= above - 1)
			assert_true(reach(model, above & -above, live) & NODE(node));
	}
}

TEST(random_graphs_agree_with_removing_each_object_in_turn)
{
	for (unsigned seed = 0; seed < ROUNDS; seed++) {
		struct model model = make_model(seed);
		node_set heads = find_heads(&model), dominated[MAX_NODES];
		check_heads(&model, heads);
		for (unsigned node = 0; node < model.count; node++)
			dominated[node] = dominated_by(&model, heads, node);
		/* They start from the best paths if those are there, and else from any. */
		if (seed % 2)
			analysis_dominators_alone(model.analysis);
		check_objects(&model, dominated);
		assert_int_equal(model.analysis->dominators->count, model.analysis->forest->count);
		check_keys(&model, dominated);
		check_outline(&model);
	}
}

enum {
	LARGE_NODES = 3 * EDGES_BATCH,
	LARGE_POINTERS = 5,
	NOWHERE = LARGE_NODES
};

typedef unsigned large_graph[LARGE_NODES][LARGE_POINTERS];

/* Marks what node 0 reaches without passing through `removed`. */
static void reach_large(large_graph targets, unsigned removed, bool *reached)
{
	static unsigned queue[LARGE_NODES];
	memset(reached, 0, LARGE_NODES + 1);
	reached[NOWHERE] = reached[removed] = true;
	size_t count = !reached[0];
	reached[queue[0] = 0] = true;
	for (size_t next = 0; next < count; next++)
		for (const unsigned *to = targets[queue[next]];
		     to < targets[queue[next]] + LARGE_POINTERS; to++)
			if (!reached[*to])
				reached[queue[count++] = *to] = true;
}

static void check_large(large_graph targets, const struct dominators *dominators, GRand *random)
{
	static bool live[LARGE_NODES + 1], without[LARGE_NODES + 1];
	reach_large(targets, NOWHERE, live);
	for (int tries = 0; tries < 60; tries++) {
		/* Most nodes dominate nothing, so this picks among the dominators. */
		object_id node = dominators->immediate[g_rand_int_range(random, 1, LARGE_NODES)];
		node = node == NO_OBJECT || tries % 2 ? g_rand_int(random) % LARGE_NODES : node;
		if (!live[node])
			continue;
		reach_large(targets, node, without);
		size_t place = 0, count = 1;
		while (dominators->preorder[place] != node)
			place++;
		for (unsigned other = 0; other < LARGE_NODES; other++)
			count += live[other] && !without[other];
		assert_int_equal(dominators_retained(dominators, place).count, count);
		for (size_t i = 1; i < count; i++)
			assert_false(without[dominators->preorder[place + i]]);
	}
}

/* Pointers that span little make deep dominator trees, and those that span all make flat ones. */
TEST(large_graphs_agree_with_removing_objects_on_all_workers)
{
	static large_graph targets;
	static const int spans[] = {3, 6, 40, LARGE_NODES};
	for (unsigned seed = 0; seed < 3 * G_N_ELEMENTS(spans); seed++) {
		GRand *random =
			testing_defer((GDestroyNotify)g_rand_free, g_rand_new_with_seed(seed));
		int span = spans[seed / 3];
		unsigned pointers = (unsigned[]){2, 3, LARGE_POINTERS}[seed % 3];
		struct toy_heap *toy = toy_heap_create(LARGE_NODES * 64);
		static target_addr nodes[LARGE_NODES];
		for (unsigned node = 0; node < LARGE_NODES; node++)
			nodes[node] = toy_heap_allocate(toy, LARGE_POINTERS * TARGET_WORD);
		toy_heap_store(toy, toy_heap_global(0), nodes[0]);
		for (unsigned node = 0; node < LARGE_NODES; node++) {
			for (unsigned k = 0; k < LARGE_POINTERS; k++) {
				unsigned step = g_rand_int_range(random, k == 1 ? 1 : -span, span);
				unsigned to = (node + LARGE_NODES + step) % LARGE_NODES;
				targets[node][k] = k < pointers ? to : NOWHERE;
				if (k < pointers)
					toy_heap_store(toy, nodes[node] + k * TARGET_WORD,
						       nodes[to]);
			}
		}
		check_large(targets, analysis_dominators_alone(toy_heap_analyse(toy, 3)), random);
	}
}

/* Deep enough to overflow a stack, and to take minutes if the time were quadratic. */
TEST(a_long_list_whose_payloads_are_in_an_index_too_retains_only_itself)
{
	enum {
		LENGTH = 300000,
		LINK = 24,
		PAYLOAD = 40
	};
	struct toy_heap *toy = toy_heap_create(LENGTH * 100);
	target_addr index = toy_heap_allocate(toy, LENGTH * TARGET_WORD + TARGET_WORD);
	target_addr slot = toy_heap_global(0);
	toy_heap_store(toy, toy_heap_global(1), index);
	for (size_t i = 0; i < LENGTH; i++) {
		target_addr link = toy_heap_allocate(toy, LINK);
		target_addr payload = toy_heap_allocate(toy, PAYLOAD);
		toy_heap_store(toy, slot, link);
		toy_heap_store(toy, link + TARGET_WORD, payload);
		toy_heap_store(toy, index + i * TARGET_WORD, payload);
		slot = link;
	}
	OWNED(census) census = count_retained(toy_heap_analyse(toy, 2));
	assert_int_equal(census->rows->len, 3);
	for (guint i = 0; i < census->rows->len; i++)
		assert_int_equal(census_row(census, i)->retained, census_row(census, i)->total);
}
