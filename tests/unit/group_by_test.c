#include "census/group_by.h"
#include "tests/support/toy_heap.h"

static const struct census *take(struct analysis *analysis, const char *fields)
{
	struct group_by by;
	assert_true(group_by_parse(fields, &by, NULL));
	return testing_defer((GDestroyNotify)census_destroy, group_by_run(&by, analysis, NULL));
}

static const struct census_row *find(const struct census *census, const char *key)
{
	for (guint i = 0; i < census->rows->len; i++)
		if (g_str_equal(census_row(census, i)->key, key))
			return census_row(census, i);
	testing_fail("no key is %s; the first is %s", key, census_row(census, 0)->key);
}

TEST(rows_add_up_and_come_largest_first_then_by_key)
{
	struct toy_heap *toy = toy_heap_create(1 << 16);
	for (int i = 0; i < 5; i++)
		toy_heap_allocate(toy, 24);
	for (int i = 0; i < 3; i++)
		toy_heap_allocate(toy, 40);
	toy_heap_store(toy, toy_heap_global(0), toy_heap_allocate(toy, 1048));
	toy_heap_allocate(toy, 2008);
	const struct census *census = take(toy_heap_analyse(toy, 1), "size");
	assert_int_equal(census->rows->len, 3);
	const struct census_row *large = census_row(census, 0);
	assert_int_equal(large->total, 1048 + 2008);
	assert_int_equal(large->count, 2);
	assert_int_equal(large->max, 2008);
	assert_int_equal(large->unreachable_total, 2008);
	assert_int_equal(large->unreachable_count, 1);
	assert_string_equal(census_row(census, 1)->key, "24 B");
	assert_string_equal(census_row(census, 2)->key, "40 B");
}

TEST(a_power_of_two_has_a_narrow_range_of_sizes_to_itself)
{
	static const size_t requests[] = {1024, 2000, 4096, 8000, 131072, 140000};
	static const char *const keys[] = {"1025 to 1055", "1056 to 2047",     "4096 to 4127",
					   "4128 to 8191", "131072 to 135167", "135168 to 262143"};
	struct toy_heap *toy = toy_heap_create(1 << 19);
	for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
		toy_heap_allocate(toy, requests[i]);
	const struct census *census = take(toy_heap_analyse(toy, 1), "type");
	assert_int_equal(census->rows->len, G_N_ELEMENTS(keys));
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		assert_string_equal(census_row(census, G_N_ELEMENTS(keys) - 1 - i)->key,
				    testing_format("untyped %s B", keys[i]));
}

TEST(the_2_level_key_lists_targets_in_field_order)
{
	struct toy_heap *toy = toy_heap_create(4096);
	target_addr holder = toy_heap_allocate(toy, 56);
	toy_heap_store(toy, holder, toy_heap_allocate(toy, 72));
	toy_heap_store(toy, holder + 8, toy_heap_global(0));
	toy_heap_store(toy, holder + 16, holder + 32);
	toy_heap_store(toy, holder + 48, toy_heap_allocate(toy, 24));
	const struct census *census = take(toy_heap_analyse(toy, 1), "type2");
	assert_int_equal(find(census, "untyped 56 B[untyped 72 B,untyped 24 B]")->count, 1);
	assert_int_equal(find(census, "untyped 72 B[]")->count, 1);
}

static const char *key_of_array(int pointers, int distinct)
{
	struct toy_heap *toy = toy_heap_create(1 << 16);
	target_addr array = toy_heap_allocate(toy, 1000), targets[20];
	for (int i = 0; i < distinct; i++)
		targets[i] = toy_heap_allocate(toy, 248 - 16 * i);
	for (int i = 0; i < pointers; i++)
		toy_heap_store(toy, array + 8 * i, targets[i % distinct]);
	return census_row(take(toy_heap_analyse(toy, 1), "type2"), 0)->key;
}

TEST(past_16_pointers_the_key_lists_8_distinct_ones_sorted)
{
	g_auto(GStrv) listed = g_strsplit(key_of_array(16, 1), ",", -1);
	assert_int_equal(g_strv_length(listed), 16);
	assert_string_equal(key_of_array(17, 2), "untyped 1000 B[untyped 232 B,untyped 248 B,...]");
	assert_string_equal(
		key_of_array(100, 10),
		"untyped 1000 B[untyped 104 B,untyped 120 B,untyped 136 B,untyped 152 B,"
		"untyped 168 B,untyped 184 B,untyped 200 B,untyped 216 B,...]");
}

TEST(several_fields_join_in_one_key)
{
	struct toy_heap *toy = toy_heap_create(4096);
	toy_heap_allocate(toy, 24);
	assert_int_equal(
		find(take(toy_heap_analyse(toy, 1), "type,type2"), "untyped 24 B | untyped 24 B[]")
			->count,
		1);
}

TEST(an_unknown_field_is_refused_with_the_known_ones)
{
	struct group_by by;
	g_autoptr(GError) error = NULL;
	assert_false(group_by_parse("type,colour", &by, &error));
	assert_contains(error->message, "\"colour\"");
	assert_contains(error->message, "type2");
}

TEST(any_number_of_workers_gives_the_same_rows)
{
	enum {
		COUNT = 60000
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	g_autofree target_addr *objects = g_new(target_addr, COUNT);
	struct toy_heap *toy = toy_heap_create(COUNT * 256);
	for (int i = 0; i < COUNT; i++) {
		objects[i] = toy_heap_allocate(toy, g_rand_int_range(random, 1, 240));
		for (int field = 0; field < 3; field++)
			toy_heap_store(toy, objects[i] + 8 * field,
				       objects[g_rand_int_range(random, 0, i + 1)]);
	}
	const struct census *one = take(toy_heap_analyse(toy, 1), "type2");
	const struct census *four = take(toy_heap_analyse(toy, 4), "type2");
	assert_int_equal(census_sum(one).count, COUNT);
	assert_int_equal(one->rows->len, four->rows->len);
	for (guint i = 0; i < one->rows->len; i++) {
		assert_string_equal(census_row(one, i)->key, census_row(four, i)->key);
		assert_int_equal(census_row(one, i)->total, census_row(four, i)->total);
	}
}
