/* How paths are chosen and folded, on heaps made by hand, whose objects differ by their sizes. */
#include "holders/paths.h"

#include <inttypes.h>
#include <string.h>

#include "holders/starts.h"
#include "tests/support/toy_heap.h"

static target_addr add(struct toy_heap *toy, target_addr slot, size_t size)
{
	target_addr object = toy_heap_allocate(toy, size);
	if (slot)
		toy_heap_store(toy, slot, object);
	return object;
}

/* A line for each path: its count and its steps, with "root" for a root, and sizes for keys. */
static const char *describe(struct toy_heap *toy, const char *type, unsigned jobs, unsigned limit)
{
	struct analysis *analysis = toy_heap_analyse(toy, jobs);
	assert_int_equal(analysis_forest(analysis)->count, analysis->heap->count);
	OWNED(tally) tally = tally_create(analysis_forest(analysis), analysis->pool, NULL);
	OWNED(paths) paths = paths_create(tally, type, limit);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GString) line = g_string_new(NULL);
	for (guint i = 0; i < paths->list->len; i++) {
		const struct path *path = paths->list->pdata[i];
		const char *root = g_array_index(path->steps, struct path_step, 0).text;
		g_string_printf(line, "%" PRIu64 " %s%s\n", path->amount.count,
				path->root_kind == ROOT_LOST ? root : "root",
				path->text + strlen(root));
		g_string_replace(line, "untyped ", "", 0);
		g_string_replace(line, " B", "", 0);
		g_string_append(text, line->str);
	}
	return testing_format("%s", text->str);
}

TEST(a_tree_folds_into_one_step)
{
	struct toy_heap *toy = toy_heap_create(1 << 16);
	target_addr nodes[100] = {add(toy, toy_heap_global(0), 40)};
	for (size_t i = 1; i < G_N_ELEMENTS(nodes); i++)
		nodes[i] = add(toy, nodes[(i - 1) / 2] + i % 2 * TARGET_WORD, 40);
	for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++)
		add(toy, nodes[i] + 2 * TARGET_WORD, 24);
	assert_string_equal(describe(toy, NULL, 1, 0),
			    "100 root ~> 40 +{0,8} (repeated) ~> 40\n"
			    "100 root ~> 40 +{0,8} (repeated) ~> 40 +16 ~> 24\n");
}

TEST(a_chain_of_two_alternating_types_folds)
{
	struct toy_heap *toy = toy_heap_create(1 << 16);
	target_addr slot = toy_heap_global(0);
	for (size_t i = 0; i < 100; i++)
		slot = add(toy, add(toy, slot, 40), 24) + TARGET_WORD;
	assert_string_equal(describe(toy, "untyped 24 B", 1, 0),
			    "99 root ~> 40 +0 ~> 24 +8 (repeated) ~> 40 +0 (repeated) ~> 24\n"
			    "1 root ~> 40 +0 ~> 24\n");
}

TEST(the_shortest_path_wins)
{
	struct toy_heap *toy = toy_heap_create(1 << 16);
	target_addr far = add(toy, add(toy, toy_heap_global(0), 56), 72);
	target_addr shared = add(toy, far, 24);
	toy_heap_store(toy, add(toy, toy_heap_global(1), 40), shared);
	assert_string_equal(describe(toy, "untyped 24 B", 1, 0), "1 root ~> 40 +0 ~> 24\n");
}

TEST(what_is_lost_hangs_from_its_head_or_its_cycle)
{
	struct toy_heap *toy = toy_heap_create(1 << 16);
	for (size_t i = 0; i < 10; i++) {
		/* The tail comes first, and the cycle's members in either order. */
		target_addr tail = add(toy, 0, 24), one = add(toy, 0, i % 2 ? 40 : 56);
		target_addr other = add(toy, one, i % 2 ? 56 : 40);
		toy_heap_store(toy, other, one);
		toy_heap_store(toy, (i % 2 ? one : other) + TARGET_WORD, tail);
	}
	add(toy, add(toy, 0, 72), 24);
	assert_string_equal(describe(toy, "untyped 24 B", 1, 0),
			    "10 lost cycle of 40 +0 and 56 +0 → 40 +8 ~> 24\n"
			    "1 lost 72 → 72 +0 ~> 24\n");
}

TEST(an_address_names_the_object_that_it_lies_in)
{
	struct toy_heap *toy = toy_heap_create(1 << 16);
	target_addr second = add(toy, add(toy, toy_heap_global(0), 40), 40);
	struct analysis *analysis = toy_heap_analyse(toy, 1);
	g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(object_id));
	target_addr addresses[] = {toy_heap_global(0), second + 9};
	for (object_id id = 0; id < 2; id++) {
		assert_true(starts_find(analysis->graph, analysis->names,
					testing_format("%#" PRIx64, addresses[id]), starts, NULL));
		assert_int_equal(starts->len, id + 1);
		assert_int_equal(g_array_index(starts, object_id, id), id);
	}
}

/* Wide enough for all workers, and with more shapes than are kept apart. */
TEST(a_tangled_heap_has_the_same_paths_for_any_number_of_workers)
{
	enum {
		OBJECTS = 140000,
		FIELDS = 3,
		SIZES = 6,
		LARGE = 200, /* with pointers beyond those whose places the graph remembers */
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct toy_heap *toy = toy_heap_create(OBJECTS * 128);
	g_autofree target_addr *objects = g_new(target_addr, OBJECTS);
	for (size_t i = 0; i < OBJECTS; i++)
		objects[i] = add(toy, i < 4 ? toy_heap_global(i) : 0,
				 i % 7 ? 24 + 16 * g_rand_int_range(random, 0, SIZES) : LARGE);
	for (size_t i = 0; i < OBJECTS * FIELDS; i++) {
		uint64_t offset = i % FIELDS * (i / FIELDS % 7 ? TARGET_WORD : 10 * TARGET_WORD);
		toy_heap_store(toy, objects[i / FIELDS] + offset,
			       objects[g_rand_int_range(random, 0, OBJECTS)]);
	}
	const char *alone = describe(toy, "untyped 24 B", 1, 0);
	assert_contains(alone, "root ~> ... → ");
	assert_true(g_str_equal(alone, describe(toy, "untyped 24 B", 4, 0)));
}

TEST(slight_paths_of_one_root_become_one)
{
	struct toy_heap *toy = toy_heap_create(1 << 20);
	target_addr hub = add(toy, toy_heap_global(0), 200), slot = hub;
	for (size_t i = 0; i < 1000; i++)
		slot = add(toy, slot, 24);
	for (size_t i = 1; i <= 20; i++)
		add(toy, hub + i * TARGET_WORD, 24);
	assert_string_equal(describe(toy, "untyped 24 B", 1, 10),
			    "1000 root ~> 200 +0 ~> 24 +0 (repeated) ~> 24\n"
			    "20 root ~> ... → 24\n");
}
