#include "graph/filter.h"
#include "tests/support/toy_heap.h"

struct model {
	size_t count;
	target_addr *addresses;
	size_t *sizes;
	GArray **targets; /* of indexes */
	bool *reached;
};

static void *allocate(size_t count, size_t size)
{
	return testing_defer(g_free, g_malloc0_n(count, size));
}

static size_t random_size(GRand *random)
{
	int kind = g_rand_int_range(random, 0, 10000);
	int steps = kind == 0 ? 300000 : kind < 20 ? 6000 : kind < 500 ? 40 : 4;
	return 24 + 16 * g_rand_int_range(random, 0, steps);
}

static uint64_t random_pointer(GRand *random, const struct model *model, size_t target)
{
	target_addr address = model->addresses[target];
	switch (g_rand_int_range(random, 0, 4)) {
	case 0:
		return address + g_rand_int_range(random, 0, (int)model->sizes[target] + 1);
	case 1:
		return address | (uint64_t)g_rand_int_range(random, 1, 1 << 16) << 48;
	default:
		return address;
	}
}

static void reach(struct model *model, size_t from)
{
	g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(size_t));
	for (g_array_append_val(stack, from); stack->len;) {
		size_t at = g_array_index(stack, size_t, stack->len - 1);
		g_array_set_size(stack, stack->len - 1);
		if (!model->reached[at])
			g_array_append_vals(stack, model->targets[at]->data,
					    model->targets[at]->len);
		model->reached[at] = true;
	}
}

static struct model build_random_heap(struct toy_heap *toy, size_t count, GRand *random)
{
	struct model model = {count, allocate(count, sizeof(target_addr)),
			      allocate(count, sizeof(size_t)), allocate(count, sizeof(GArray *)),
			      allocate(count, sizeof(bool))};
	for (size_t i = 0; i < count; i++) {
		model.sizes[i] = random_size(random);
		model.addresses[i] = toy_heap_allocate(toy, model.sizes[i]);
		model.targets[i] = testing_defer((GDestroyNotify)g_array_unref,
						 g_array_new(FALSE, FALSE, sizeof(size_t)));
	}
	for (size_t i = 0; i < count; i++) {
		int stride = MAX(3, (int)model.sizes[i] / 400);
		for (size_t at = 0;
		     (at += 8 * g_rand_int_range(random, 0, stride)) < model.sizes[i]; at += 16) {
			size_t target = (i + g_rand_int_range(random, 1, (int)count)) % count;
			toy_heap_store(toy, model.addresses[i] + at,
				       random_pointer(random, &model, target));
			g_array_append_val(model.targets[i], target);
		}
	}
	for (size_t i = 0; i < 20; i++) {
		size_t target = g_rand_int_range(random, 0, (int)count);
		toy_heap_store(toy, toy_heap_global(2 * i), random_pointer(random, &model, target));
		reach(&model, target);
	}
	return model;
}

static void assert_like_model(const struct analysis *analysis, const struct model *model)
{
	assert_null(notes_gravest(analysis->notes, NOTE_PARTIAL));
	assert_int_equal(analysis->heap->count, model->count);
	size_t reached = 0;
	for (object_id id = 0; id < model->count; id++) {
		assert_int_equal(heap_address(analysis->heap, id), model->addresses[id]);
		assert_int_equal(heap_size(analysis->heap, id), model->sizes[id]);
		assert_int_equal(analysis->graph->reached[id],
				 model->reached[id] ? REACH_PROGRAM : REACH_NONE);
		struct edge_list list = edges_of(&analysis->graph->edges, id);
		assert_int_equal(list.count, model->targets[id]->len);
		for (uint32_t i = 0; i < list.count; i++)
			assert_int_equal(edge_target(list.at[i]),
					 g_array_index(model->targets[id], size_t, i));
		reached += model->reached[id];
	}
	assert_in_range(reached, model->count / 10, model->count - 1);
}

TEST(random_heaps_have_the_edges_and_reach_that_they_were_built_with)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	for (unsigned jobs = 1; jobs <= 9; jobs *= 3) {
		struct toy_heap *toy = toy_heap_create(64 << 20);
		struct model model = build_random_heap(toy, jobs == 3 ? 70000 : 9000, random);
		assert_like_model(toy_heap_analyse(toy, jobs), &model);
	}
}

TEST(an_address_finds_its_object_in_crowded_and_in_sparse_zones)
{
	static const size_t sizes[] = {24, 40, 65528, 65544, 5 << 20 | 8, 24, 3 << 20 | 8, 56};
	struct toy_heap *toy = toy_heap_create(32 << 20);
	for (size_t round = 0; round < 2; round++) {
		for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
			toy_heap_allocate(toy, sizes[i]);
		for (size_t i = 0; i < 40000; i++)
			toy_heap_allocate(toy, 56);
	}
	const struct heap *heap = toy_heap_analyse(toy, 2)->heap;
	assert_int_equal(heap->count, 2 * (G_N_ELEMENTS(sizes) + 40000));
	for (object_id id = 0; id < heap->count; id++) {
		target_addr start = heap_address(heap, id), end = start + heap_size(heap, id);
		assert_int_equal(heap_find_start(heap, start), id);
		assert_int_equal(heap_find_start(heap, start + 1), NO_OBJECT);
		assert_int_equal(heap_find(heap, (start + end) / 2), id);
		assert_int_equal(heap_find(heap, end), id);
	}
	target_addr end = heap_address(heap, heap->count - 1) + 56;
	assert_int_equal(heap_find(heap, end + 8), NO_OBJECT);
	assert_int_equal(heap_find(heap, heap_address(heap, 0) - 1), NO_OBJECT);
	assert_int_equal(heap_find(heap, UINT64_MAX), NO_OBJECT);
}

TEST(an_unaligned_pointer_counts_only_if_it_is_an_objects_address)
{
	struct toy_heap *toy = toy_heap_create(4096);
	target_addr holder = toy_heap_allocate(toy, 136);
	toy_heap_store(toy, toy_heap_global(0), holder);
	toy_heap_store(toy, holder + 61, toy_heap_allocate(toy, 24));
	toy_heap_store(toy, holder + 83, toy_heap_allocate(toy, 24) + 8);
	const uint8_t expected[] = {REACH_PROGRAM, REACH_PROGRAM, REACH_NONE};
	assert_memory_equal(toy_heap_analyse(toy, 1)->graph->reached, expected, sizeof(expected));
}

TEST(a_long_list_is_reached_to_its_end)
{
	enum {
		LENGTH = 100000
	};
	struct toy_heap *toy = toy_heap_create(32 * LENGTH);
	target_addr head = 0;
	for (int i = 0; i < LENGTH; i++) {
		target_addr node = toy_heap_allocate(toy, 24);
		toy_heap_store(toy, node, head);
		head = node;
	}
	assert_int_equal(toy_heap_analyse(toy, 2)->memory.unreachable, 24 * LENGTH);
	toy_heap_store(toy, toy_heap_global(0), head);
	const struct analysis *analysis = toy_heap_analyse(toy, 2);
	assert_int_equal(analysis->memory.unreachable, 0);
	assert_null(analysis->graph->lookahead.routes);
}

/* Each node has its links at the same words, behind a payload that only some have. */
static target_addr *build_shuffled_ring(struct toy_heap *toy, size_t length, GRand *random)
{
	target_addr *nodes = allocate(length, sizeof(*nodes));
	for (size_t i = 0; i < length; i++) {
		size_t other = g_rand_int_range(random, 0, (int)i + 1);
		nodes[i] = nodes[other];
		nodes[other] = toy_heap_allocate(toy, 24);
		if (g_rand_boolean(random))
			toy_heap_store(toy, nodes[other], toy_heap_allocate(toy, 24));
	}
	for (size_t i = 0; i < length; i++) {
		toy_heap_store(toy, nodes[i] + 8, nodes[(i + length - 1) % length]);
		toy_heap_store(toy, nodes[i] + 16, nodes[(i + 1) % length]);
	}
	return nodes;
}

TEST(a_shuffled_list_gets_a_lookahead_that_marks_nothing_itself)
{
	enum {
		HELD = 60000,
		LOST = 5000
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	struct toy_heap *toy = toy_heap_create(64 * (HELD + LOST));
	toy_heap_store(toy, toy_heap_global(0), build_shuffled_ring(toy, HELD, random)[0]);
	target_addr boundary = toy_heap_allocate(toy, 24);
	build_shuffled_ring(toy, LOST, random);
	const struct graph *graph = toy_heap_analyse(toy, 3)->graph;
	assert_non_null(graph->lookahead.routes);
	for (object_id id = 0; id < graph->heap->count; id++)
		assert_int_equal(graph->reached[id] != REACH_NONE,
				 heap_address(graph->heap, id) < boundary);
}

TEST(the_vector_filter_agrees_with_the_plain_one)
{
	if (!filter_has_vectors())
		testing_skip("this processor has no AVX2");
	static const struct range spans[] = {{0x555500000000, 0x7f0000001000},
					     {0x1000000, 0x2000000},
					     {0x400000, 0x7fffffff0000}};
	static const uint8_t likely[] = {0, 0, 0, 0, 1, 0x10, 0x54, 0x55, 0x7f, 0x80, 0xff};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	uint64_t seen = 0;
	for (int round = 0; round < 30000; round++) {
		struct filter filter = filter_for(spans[round % G_N_ELEMENTS(spans)]);
		uint8_t bytes[FILTER_LINE + TARGET_WORD];
		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = likely[g_rand_int_range(random, 0, sizeof(likely))];
		struct line plain = {.bytes = bytes, .candidates = UINT64_MAX}, vectors = plain;
		assert_int_equal(filter_sift_vectors(&filter, &vectors, 1),
				 filter_sift_plain(&filter, &plain, 1));
		assert_int_equal(vectors.candidates, plain.candidates);
		seen |= plain.candidates;
	}
	assert_int_equal(seen, UINT64_MAX);
}
