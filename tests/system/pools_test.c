/* Items in pools, against what tests/targets/typed/pools.c makes. */
#include <string.h>

#include "tests/support/table.h"
#include "tests/support/typed.h"

enum {
	USERS = 6000,
	ORDERS = 9000,
	PROFILES = 600
};

static struct process *start_with(const char *program, const char *kind, const char *extra)
{
	struct process *target =
		process_start(ARGS(typed_path(program), typed_record(), kind, extra), NULL);
	process_await_line(target, "ready");
	return target;
}

static struct process *start(const char *kind)
{
	return start_with("pools", kind, NULL);
}

static uint64_t allocations(const struct table *census)
{
	return table_sum(census, "count") - table_sum(census, "items");
}

TEST(items_are_counted_under_their_types_in_every_kind_of_pool)
{
	for (const char *const *kind = ARGS("arena", "obstack", "slab", "mapping"); *kind; kind++) {
		const struct table *census = typed_census(start(*kind));
		assert_int_equal(table_value(census, "user", "count"), USERS);
		assert_int_equal(table_value(census, "user", "items"), USERS);
		assert_int_equal(table_value(census, "order", "items"), ORDERS);
		assert_int_equal(table_value(census, "char[n]", "items"), USERS);
		assert_int_equal(table_value(census, "profile", "count"), PROFILES);
		assert_int_equal(table_value(census, "profile", "items"), 0);
	}
}

TEST(items_where_a_later_block_lacks_the_header_are_not_read_as_its_fields)
{
	const struct table *census = typed_census(start("regions"));
	assert_int_equal(table_value(census, "user", "items"), USERS);
	assert_int_equal(table_value(census, "order", "items"), ORDERS);
	assert_int_equal(table_value(census, "char[n]", "items"), USERS);
	assert_int_equal(table_value(census, "profile", "count"), PROFILES);
	assert_int_equal(table_sum(census, "items"), 2 * USERS + ORDERS);
}

/* With no debug information, no pointer has a type and no pool is cut. */
TEST(cutting_pools_changes_neither_totals_nor_reachability_nor_the_number_of_objects)
{
	for (const char *const *kind = ARGS("arena", "obstack", "slab"); *kind; kind++) {
		const struct table *cut = typed_census(start(*kind));
		const struct table *whole = typed_census(start_with("pools-stripped", *kind, NULL));
		assert_int_equal(table_sum(whole, "items"), 0);
		assert_int_equal(table_sum(cut, "total"), table_sum(whole, "total"));
		assert_int_equal(table_sum(cut, "unreachable_total"),
				 table_sum(whole, "unreachable_total"));
		assert_int_equal(allocations(cut), table_sum(whole, "count"));
	}
}

TEST(items_in_a_mapping_move_from_unexplained_memory_to_the_objects)
{
	struct process *target = start("mapping");
	const struct table *rows = table_parse(
		process_expect(
			heapcensus("memory", target->pid_text, "--max-pause=10", "--format=csv"), 0)
			->out->str);
	assert_int_equal(table_value(rows, "pools in mappings", "resident"),
			 USERS * (64 + 24) + ORDERS * 64);
}

TEST(a_run_with_pools_can_be_read_again)
{
	const char *folder = testing_scratch("run");
	process_expect(heapcensus("attach", start("arena")->pid_text, "--max-pause=10", "-n", "2",
				  "-i", "100ms", "-o", folder),
		       0);
	const struct table *census = table_read(testing_format("%s/census.csv", folder));
	const struct table *samples = table_read(testing_format("%s/samples.csv", folder));
	assert_int_equal(table_value(census, "user", "items"), USERS);
	assert_int_equal(table_number(samples, 1, "objects"), allocations(census));
	assert_int_equal(table_number(samples, 1, "allocated"), table_sum(census, "total"));
	process_expect(heapcensus("diff", testing_format("%s@first", folder), folder,
				  "--fail-above-count", "0"),
		       0);
}

TEST(what_is_left_of_a_block_is_its_rest)
{
	const struct table *census = typed_census(start("arena"));
	uint64_t items = USERS * (64 + 24) + ORDERS * 64;
	assert_int_equal(table_value(census, "rest of chunk", "count"), items / 65536 + 1);
	assert_int_equal(table_value(census, "rest of chunk", "items"), 0);
}

TEST(an_item_is_held_by_what_points_to_it_and_not_by_its_pool)
{
	for (const char *const *kind = ARGS("arena", "slab"); *kind; kind++) {
		const struct table *census = typed_census(start(*kind), "--by", "type,root");
		assert_int_equal(table_value(census, "user | users", "count"), USERS);
		assert_int_equal(table_value(census, "order | users", "count"), ORDERS);
	}
}

TEST(objects_that_only_share_a_type_with_items_are_no_pool)
{
	const struct table *census = typed_census(start("library"));
	assert_int_equal(table_value(census, "user", "count"), USERS);
	assert_int_equal(table_sum(census, "items"), 0);
}

TEST(records_that_begin_with_a_common_struct_are_no_array_of_it)
{
	const struct table *census = typed_census(start_with("pools", "library", "terms"));
	assert_true(table_find(census, "key", "term[n]") < 0);
	assert_int_equal(table_value(census, "term", "items"), 500);
	assert_int_equal(table_value(census, "cell[n]", "count"), 1);
}

TEST(a_buffer_that_fills_most_of_its_block_is_an_item_and_is_followed)
{
	const struct table *census = typed_census(start_with("tasks", "journal", NULL));
	assert_int_equal(table_value(census, "std::pmr::string[n]", "items"), 1);
	assert_int_equal(table_value(census, "char[n]", "items"), 400);
}

TEST(a_link_with_its_key_behind_it_is_no_array_of_links)
{
	const char *census =
		typed_csv(start_with("tasks", "journal", NULL), "--by", "type")->out->str;
	assert_contains(census, "via app::tower");
	assert_null(strstr(census, "Tower[n]"));
}

TEST(any_number_of_workers_finds_the_same_items)
{
	const struct process *target = start("slab");
	assert_string_equal(typed_csv(target, "--by", "type2,evidence", "-j", "1")->out->str,
			    typed_csv(target, "--by", "type2,evidence", "-j", "5")->out->str);
}

static const char *write_file(const char *name, const char *text)
{
	assert_true(g_file_set_contents(testing_scratch(name), text, -1, NULL));
	return testing_scratch(name);
}

TEST(a_hint_says_what_a_pool_holds)
{
	struct process *target = start_with("pools", "library", "tickets");
	const struct table *census = typed_census(
		target, "--hints",
		write_file("my.hints", "tickets holds ticket[flags & 2] offset 8 stride 32"));
	assert_int_equal(table_value(census, "ticket", "items"), 200);
	assert_int_equal(table_value(census, "profile", "count"), PROFILES + 200);
	assert_int_equal(table_value(census, "rest of via tickets", "count"), 1);
	assert_refused(typed_run(target, "--hints",
				 write_file("my.hints", "tickets holds ticket stride 8")),
		       2, "items must be structs that do not overlap");
}

TEST(the_limit_on_objects_counts_allocations)
{
	const char *old =
		write_file("old.csv", "key,total,count,items\nuser,64,1,1\nrest,936,1,0\n");
	const char *new =
		write_file("new.csv", "key,total,count,items\nuser,640,10,10\nrest,1360,2,0\n");
	process_expect(heapcensus("diff", old, new, "--fail-above-count", "1"), 0);
	process_expect(heapcensus("diff", old, new, "--fail-above-count", "0"), 3);
}

/* GLib has had no slices since 2.76, and then there is nothing to say. */
TEST(glib_slices_are_cut_up_and_said_to_hide_leaks)
{
	struct process *run = typed_csv(typed_start(typed_path("glib")));
	const struct table *census = table_parse(run->out->str);
	assert_int_equal(table_value(census, "GObject", "count"), 5000);
	assert_int_equal(table_value(census, "GTreeNode", "count"), 5000);
	assert_int_equal(strstr(run->err->str, "G_SLICE=always-malloc") != NULL,
			 glib_check_version(2, 76, 0) != NULL);
}

TEST(the_rests_of_glib_slabs_share_one_key)
{
	const struct table *census = typed_census(typed_start(typed_path("glib")));
	size_t rests = 0;
	for (size_t row = 0; row < census->rows->len; row++) {
		const char *key = table_cell(census, row, "key");
		if (g_str_has_prefix(key, "rest of ")) {
			assert_string_equal(key, "rest of a GLib slab");
			rests++;
		}
	}
	assert_int_equal(rests, glib_check_version(2, 76, 0) != NULL);
}
