/* `why`, and the fields and filters that go by paths, on heaps whose numbers are known. */
#include <string.h>

#include "tests/support/redis.h"
#include "tests/support/run_folder.h"

/* As tests/targets/leaks.c has them, after two rounds. */
enum {
	BUILT_IN = 9000,
	REQUESTS = 600,
	SESSION = 120,
	USER = 24,
	TABLE = 8200,
};

#define csv_of(...)                                                                                \
	table_parse(process_expect(heapcensus(__VA_ARGS__, "--format", "csv"), 0)->out->str)

/* malloc may hand out a little more than was asked, and a stale word may share an object. */
static void assert_near(uint64_t value, uint64_t expected)
{
	assert_in_range(value, expected - 2 * SESSION, expected + 2 * SESSION);
}

static const char *start_leaks(const char *kind)
{
	return process_start_target("leaks", ARGS(kind, "2"), NULL)->pid_text;
}

static void assert_path(const struct table *paths, size_t row, const char *path, uint64_t count)
{
	assert_string_equal(table_cell(paths, row, "path"), path);
	assert_int_equal(table_number(paths, row, "count"), count);
}

TEST(paths_read_as_source_and_are_ranked_by_bytes)
{
	const char *pid = start_leaks("cache");
	const struct table *paths = csv_of("why", pid, "session");
	assert_int_equal(paths->rows->len, 2);
	assert_path(paths, 0, "built_in → session.next (repeated) → session", BUILT_IN);
	assert_path(paths, 1, "server.sessions[] → session", REQUESTS);
	assert_int_equal(table_number(paths, 1, "total"), REQUESTS * SESSION);
	assert_path(csv_of("why", pid, "session | server.sessions[]", "--by", "type,holder"), 0,
		    "server.sessions[] → session", REQUESTS);
	assert_contains(heapcensus("why", pid, "session", "--retained", "--top", "1")->out->str,
			"retaining 1.32 MiB");
	assert_refused(heapcensus("why", pid, "sess"), 1, "2 keys have \"sess\" in them");
	assert_refused(heapcensus("why", pid, "Sesion"), 1, "try \"session\"");
	assert_refused(heapcensus("why", pid), 2, "needs a KEY");
}

TEST(roots_are_named_and_a_typed_path_beats_a_shorter_one)
{
	const char *const *preload = process_preload(testing_scratch("stub"));
	const char *pid = process_start_target("held", NULL, preload)->pid_text;
	assert_path(csv_of("why", pid, "book"), 0, "library → shelf.box → box.book → book", 1);
	assert_path(csv_of("why", pid, "draft"), 0, "thread writer: write_on(): draft → draft", 1);
	assert_path(csv_of("why", pid, "pen"), 0, "thread writer: pen → pen", 1);
	assert_path(csv_of("why", pid, "tally", "--by", "root"), 0, "tally ~> via tally (doubtful)",
		    1);

	const struct table *census = csv_of("census", pid, "--from", "writer");
	assert_int_equal(
		table_value(census, "draft", "count") + table_value(census, "pen", "count"), 2);
	assert_true(table_find(census, "key", "shelf") < 0);
	assert_int_equal(table_sum(csv_of("census", pid, "--from", "draft"), "count"), 1);
	assert_int_equal(table_sum(csv_of("census", pid, "--from", "attic"), "total"), 1000);
}

TEST(a_word_behind_a_string_is_in_doubt_if_a_stack_holds_the_object_too)
{
	const char *pid = process_start_target("left_over", NULL, NULL)->pid_text;
	assert_contains(table_cell(csv_of("why", pid, "untyped 200 B"), 0, "path"), "(doubtful)");
	const char *borrowed = table_cell(csv_of("why", pid, "untyped 296 B"), 0, "path");
	assert_true(g_str_has_prefix(borrowed, "left_over+0x"));
	assert_null(strstr(borrowed, "(doubtful)"));
}

TEST(retained_sizes_count_nested_objects_once)
{
	const struct table *census = csv_of("census", start_leaks("cache"), "--retained");
	assert_near(table_value(census, "session", "retained"),
		    (BUILT_IN + REQUESTS) * (SESSION + USER));
	assert_near(table_value(census, "session*[n]", "retained"),
		    TABLE + REQUESTS * (SESSION + USER));
}

TEST(objects_group_by_holder_root_and_size)
{
	const char *pid = start_leaks("cache");
	const struct table *census = csv_of("census", pid, "--by", "root,holder,size");
	assert_int_equal(table_value(census, "built_in | built_in | 120 B", "count"), BUILT_IN);
	assert_int_equal(
		table_value(census, "server.sessions | server.sessions[] | 120 B", "count"),
		REQUESTS);
	assert_int_equal(
		table_value(census, "server.sessions | server.sessions | 8193 to 16384 B", "total"),
		TABLE);
}

TEST(from_takes_a_global_a_field_or_a_thread)
{
	const char *pid = start_leaks("cache");
	const struct table *census = csv_of("census", pid, "--from", "server.sessions");
	assert_near(table_sum(census, "total"), TABLE + REQUESTS * (SESSION + USER));
	census = csv_of("census", pid, "--from", "server", "--from", "audit_log");
	assert_int_equal(table_value(census, "session", "count"), REQUESTS);
	assert_int_equal(table_value(census, "page", "count"), REQUESTS);
	assert_int_equal(table_value(census, "event", "count"), 1);
	assert_true(table_find(csv_of("census", pid, "--from", pid), "key", "session*[n]") < 0);
	assert_refused(heapcensus("census", pid, "--from", "audit_lg"), 1, "try \"audit_log\"");
	assert_refused(heapcensus("census", pid, "--from", "0x10"), 1, "no object at that address");
}

TEST(lost_objects_are_grouped_under_their_heads)
{
	const char *pid = start_leaks("lost");
	const struct table *heads = csv_of("census", pid, "--unreachable", "--by", "root");
	/* The last request's packets are in use, and a stale word may hold a few more. */
	assert_in_range(table_value(heads, "lost packet (guess)", "count"), 2 * (REQUESTS - 4),
			2 * (REQUESTS - 1));
	assert_int_equal(table_sum(heads, "total"),
			 table_sum(csv_of("census", pid), "unreachable_total"));
	assert_contains(heapcensus("census", pid, "--unreachable")->out->str,
			"  lost packet (guess)\n");
}

TEST(filters_apply_to_every_census_of_a_run_and_to_a_diff_of_files)
{
	const char *pid = start_leaks("cache");
	process_expect(heapcensus("attach", pid, "-n", "1", "-o", run_folder(), "--by", "size",
				  "--from", "server", "--match", "^(sess|job)", "--exclude", "\\*",
				  "--retained"),
		       0);
	const char *const *files =
		ARGS("census.csv", "census2.csv", "census-size.csv", "history.csv");
	for (; *files; files++)
		assert_int_equal(table_sum(run_folder_table(*files), "count"), 2 * REQUESTS);
	assert_near(table_value(run_folder_table("history.csv"), "session", "retained"),
		    REQUESTS * (SESSION + USER));

	const struct table *change = csv_of("diff", run_folder(), pid, "--match", "^session$");
	assert_int_equal(change->rows->len, 1);
	assert_int_equal(table_value(change, "session", "count_change"), BUILT_IN);
	assert_refused(heapcensus("diff", run_folder(), pid, "--from", "server"), 2, "no pointers");
	assert_refused(heapcensus("census", pid, "--match", "char[n"), 2,
		       "not a regular expression");
}

TEST(the_keys_of_redis_are_held_by_the_table_of_its_database)
{
	enum {
		KEYS = 1000000
	};
	const struct process *redis = redis_start(REDIS_BUILT, NULL);
	(void)redis_command("eval", "for i = 1, ARGV[1] do redis.call('set', 'key:' .. i, 'v') end",
			    "0", testing_format("%d", KEYS));
	const struct table *paths =
		csv_of("why", redis->pid_text, "dictEntry", "--max-pause", "10");
	assert_true(g_str_has_prefix(table_cell(paths, 0, "path"),
				     "server.db[].dict → dict.ht_table[]"));
	assert_int_equal(table_number(paths, 0, "count"), KEYS);
}
