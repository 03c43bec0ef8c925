/* How paths are chosen and folded, on heaps made by hand, whose objects differ by their sizes. */
#include "holders/paths.h"
#include "holders/patterns.h"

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

/* A line for each path to the key of the object `like`, or to all for 0: its count and its steps,
 * with "root" for a root, and sizes for keys. */
static const char *describe(struct toy_heap *toy, target_addr like, unsigned jobs, unsigned limit)
{
	struct analysis *analysis = toy_heap_analyse(toy, jobs);
	assert_int_equal(analysis_forest(analysis)->count, analysis->heap->count);
	OWNED(tally) tally = tally_create(analysis_patterns(analysis), NULL);
	const char *type =
		like ? keys_text(analysis->keys,
				 names_of(analysis->names, heap_find(analysis->heap, like))->key)
		     : NULL;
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
	assert_string_equal(describe(toy, 0, 1, 0), "100 root ~> a tree of 40\n"
						    "100 root ~> a tree of 40 +16 ~> 24\n");
}

TEST(a_chain_of_two_alternating_types_folds)
{
	struct toy_heap *toy = toy_heap_create(1 << 16);
	target_addr slot = toy_heap_global(0);
	for (size_t i = 0; i < 100; i++)
		slot = add(toy, add(toy, slot, 40), 24) + TARGET_WORD;
	assert_string_equal(describe(toy, slot, 1, 0),
			    "99 root ~> 40 +0 ~> 24 +8 (repeated) ~> 40 +0 (repeated) ~> 24\n"
			    "1 root ~> 40 +0 ~> 24\n");
}

TEST(the_shortest_path_wins_but_another_root_casts_doubt)
{
	struct toy_heap *toy = toy_heap_create(1 << 16);
	target_addr far = add(toy, add(toy, toy_heap_global(0), 56), 72);
	target_addr shared = add(toy, far, 24);
	toy_heap_store(toy, add(toy, toy_heap_global(1), 40), shared);
	assert_string_equal(describe(toy, shared, 1, 0), "1 root ~> 40 +0 ~> 24 (doubtful)\n");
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
	target_addr last = add(toy, add(toy, 0, 72), 24);
	assert_string_equal(describe(toy, last, 1, 0),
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
	const char *alone = describe(toy, 0, 1, 0);
	assert_contains(alone, "root ~> ... → ");
	assert_true(g_str_equal(alone, describe(toy, 0, 4, 0)));
}

TEST(slight_paths_of_one_root_become_one)
{
	struct toy_heap *toy = toy_heap_create(1 << 20);
	target_addr hub = add(toy, toy_heap_global(0), 200), slot = hub;
	for (size_t i = 0; i < 1000; i++)
		slot = add(toy, slot, 24);
	for (size_t i = 1; i <= 20; i++)
		add(toy, hub + i * TARGET_WORD, 24);
	assert_string_equal(describe(toy, slot, 1, 10), "1000 root ~> 200 +0 ~> a list of 24\n"
							"20 root ~> ... → 24\n");
}

/* Makes a list of `count` objects of 40 B, each linked by its first word, and back by its second.
 */
static void add_list(struct toy_heap *toy, target_addr slot, target_addr *nodes, size_t count,
		     bool links_back)
{
	for (size_t i = 0; i < count; i++) {
		slot = nodes[i] = add(toy, slot, 40);
		if (i && links_back)
			toy_heap_store(toy, nodes[i] + TARGET_WORD, nodes[i - 1]);
	}
}

TEST(stray_words_do_not_take_a_list_from_its_head)
{
	for (int links_back = 0; links_back < 2; links_back++) {
		struct toy_heap *toy = toy_heap_create(1 << 20);
		target_addr nodes[1000], buffer = add(toy, toy_heap_global(0), 4104);
		add_list(toy, add(toy, add(toy, toy_heap_global(100), 56), 72), nodes, 1000,
			 links_back);
		for (size_t i = 0; i < 200; i++)
			toy_heap_store(toy, buffer + i * TARGET_WORD, nodes[i * 5]);
		toy_heap_store(toy, toy_heap_global(200), nodes[500]);
		assert_string_equal(describe(toy, nodes[999], 1, 0),
				    "1000 root ~> 56 +0 ~> 72 +0 ~> a list of 40\n");
	}
}

TEST(a_table_and_a_list_that_hold_the_same_objects_are_in_doubt)
{
	struct toy_heap *toy = toy_heap_create(1 << 20);
	target_addr nodes[500], table = add(toy, toy_heap_global(0), 4104);
	add_list(toy, add(toy, toy_heap_global(100), 56), nodes, 500, false);
	for (size_t i = 0; i < 500; i++)
		toy_heap_store(toy, table + i * TARGET_WORD, nodes[i]);
	assert_string_equal(describe(toy, nodes[250], 1, 0),
			    "500 root ~> a table of 40 (doubtful)\n");
}

TEST(a_list_of_various_sizes_is_one_step)
{
	struct toy_heap *toy = toy_heap_create(1 << 20);
	target_addr slot = add(toy, toy_heap_global(0), 200) + 2 * TARGET_WORD;
	for (size_t i = 0; i < 700; i++)
		slot = add(toy, slot, 24 + 16 * (i % 7));
	assert_string_equal(describe(toy, slot, 1, 0),
			    "100 root ~> 200 +16 ~> a list of various sizes\n");
}

TEST(a_path_is_whole_though_the_rest_of_the_heap_has_too_many)
{
	enum {
		TANGLED = 140000,
		DEPTH = 20
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	struct toy_heap *toy = toy_heap_create(TANGLED * 128);
	g_autofree target_addr *tree = g_new(target_addr, TANGLED);
	for (size_t i = 0; i < TANGLED; i++)
		tree[i] = add(toy, i ? tree[(i - 1) / 3] + i % 3 * TARGET_WORD : toy_heap_global(0),
			      24 + 16 * g_rand_int_range(random, 0, 6));
	target_addr slot = toy_heap_global(100);
	g_autoptr(GString) expected = g_string_new("1 root");
	for (size_t i = 0; i < DEPTH; i++) {
		slot = add(toy, slot, 136 + 16 * i) + i % 2 * TARGET_WORD;
		g_string_append_printf(expected, " ~> %zu +%zu", 136 + 16 * i, i % 2 * TARGET_WORD);
	}
	target_addr leak = add(toy, slot, 1000);
	assert_contains(describe(toy, 0, 1, 0), "root ~> ... → ");
	assert_string_equal(describe(toy, leak, 1, 0),
			    testing_format("%s ~> 1000\n", expected->str));
}

struct scattered {
	target_addr address;
	size_t size, used; /* the bytes after `used` are dead */
	size_t root;       /* the global that truly holds it */
};

static target_addr add_owned(struct toy_heap *toy, GArray *all, struct scattered object,
			     target_addr slot)
{
	object.address = add(toy, slot, object.size);
	g_array_append_val(all, object);
	return object.address;
}

/* A list, a list with back links, a tree or a table, some way below a global. */
static void add_structure(struct toy_heap *toy, GRand *random, GArray *all, size_t root)
{
	target_addr slot = toy_heap_global(root), nodes[600];
	for (int depth = g_rand_int_range(random, 0, 3); depth--;)
		slot = add_owned(toy, all,
				 (struct scattered){0, 24 + 16 * g_rand_int_range(random, 0, 8), 16,
						    root},
				 slot) +
		       TARGET_WORD;
	int form = g_rand_int_range(random, 0, 4);
	size_t count = g_rand_int_range(random, 50, G_N_ELEMENTS(nodes));
	struct scattered node = {0, 40 + 16 * g_rand_int_range(random, 0, 6), 16, root};
	if (form == 3)
		slot = add_owned(toy, all, (struct scattered){0, 8200, count * TARGET_WORD, root},
				 slot);
	for (size_t i = 0; i < count; i++) {
		target_addr place = form == 3   ? slot + i * TARGET_WORD
				    : !i        ? slot
				    : form == 2 ? nodes[(i - 1) / 2] + i % 2 * TARGET_WORD
						: nodes[i - 1];
		nodes[i] = add_owned(toy, all, node, place);
		if (form == 1 && i)
			toy_heap_store(toy, nodes[i] + TARGET_WORD, nodes[i - 1]);
	}
}

static void scatter_stale_pointers(struct toy_heap *toy, GRand *random, const GArray *all)
{
	int rarity = 1 << g_rand_int_range(random, 2, 10);
	FOR_EACH_IN (const struct scattered, object, all)
		for (size_t at = object->used; at < object->size; at += TARGET_WORD) {
			const struct scattered *to = &g_array_index(
				all, struct scattered, g_rand_int_range(random, 0, all->len));
			if (!g_rand_int_range(random, 0, rarity))
				toy_heap_store(toy, object->address + at,
					       to->address + (g_rand_boolean(random) ? 0 : 16));
		}
}

TEST(stale_pointers_in_dead_words_change_no_holder_that_is_given_without_doubt)
{
	size_t objects = 0, doubted = 0;
	for (unsigned seed = 0; seed < 200; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(GArray) all = ARRAY_OF(struct scattered);
		struct toy_heap *toy = toy_heap_create(1 << 19);
		for (size_t root = 0; root < 400; root += 100)
			add_structure(toy, random, all, root);
		add_owned(toy, all, (struct scattered){0, 4104, 0, 400}, toy_heap_global(400));
		scatter_stale_pointers(toy, random, all);
		struct analysis *analysis = toy_heap_analyse(toy, 1);
		const struct forest *forest = analysis_forest(analysis);
		FOR_EACH_IN (const struct scattered, object, all) {
			object_id id = heap_find(analysis->heap, object->address);
			objects++;
			doubted += forest_is_doubtful(forest, id);
			if (!forest_is_doubtful(forest, id) &&
			    forest_root(forest, id)->slot != toy_heap_global(object->root))
				fail_msg("with seed %u, object %u is given to %s", seed, id,
					 forest_root(forest, id)->text);
		}
	}
	/* Doubting everything would be no answer. */
	assert_in_range(doubted, 0, objects / 4);
}

static pattern_id follow_field(struct patterns *patterns, pattern_id from, const char *field,
			       key_id key)
{
	step_id step = patterns_add_step(patterns, (struct step){.from = from, .text = field});
	return patterns_follow(patterns, step, (struct members){key, MEMBERS_RUNTIME});
}

TEST(a_field_keeps_its_elements_when_patterns_run_short)
{
	struct patterns *patterns = patterns_create();
	pattern_id field =
		follow_field(patterns, follow_field(patterns, NO_PATTERN, "app", 1), ".state", 2);
	assert_true(patterns_limit(patterns, 2));
	assert_false(patterns_at(patterns, follow_field(patterns, field, "[]", 3))->is_cut);
	assert_true(patterns_at(patterns, follow_field(patterns, field, ".other", 3))->is_cut);
	assert_true(patterns_limit(patterns, 0));
	assert_true(patterns_at(patterns, follow_field(patterns, field, "[]", 4))->is_cut);
	patterns_destroy(patterns);
}
