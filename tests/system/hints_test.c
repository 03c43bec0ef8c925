/* Hints as users write them, and those that ship for Redis. */
#include <string.h>

#include "tests/support/redis.h"
#include "tests/support/table.h"
#include "tests/support/typed.h"

static const char *write_hints(const char *text, gssize size)
{
	assert_true(g_file_set_contents(testing_scratch("my.hints"), text, size, NULL));
	return testing_scratch("my.hints");
}

static void assert_hints_refused(const struct process *target, const char *text,
				 const char *message)
{
	assert_refused(typed_run(target, "--hints", write_hints(text, -1)), 2, message);
}

TEST(an_unknown_name_gets_its_line_and_the_nearest_match)
{
	struct process *target = typed_start(typed_path("gcc/server"));
	assert_hints_refused(
		target, "# cells\n\ncel.payload = session *",
		"my.hints:3: the target has no type or global \"cel\"; did you mean \"cell\"");
	assert_hints_refused(target, "cell.paylod = session *",
			     "my.hints:1: cell has no field \"paylod\"; did you mean \"payload\"");
	assert_hints_refused(target, "cell.payload = sesion *", "did you mean \"session\"");
	assert_hints_refused(target, "value[kind == VALUE_PONT].as.point",
			     "did you mean \"VALUE_POINT\"");
	assert_hints_refused(target, "server.extras = session ** length extra_cuont",
			     "did you mean \"extra_count\"");
}

TEST(a_hint_that_cannot_be_meant_says_what_to_write)
{
	struct process *target = typed_start(typed_path("gcc/server"));
	assert_hints_refused(target, "cell.payload = session",
			     "my.hints:1: that is a pointer, so write \"session *\"");
	assert_hints_refused(target, "cells[].payload = session *",
			     "their type in place of the array");
	assert_hints_refused(target, "cell = session *", "name a field of cell");
	assert_hints_refused(target, "cell.payload: session *",
			     "my.hints:1: expected = or -> before \": session *\"");
	assert_hints_refused(target, "value[kind = 1].as.point", "expected == or !=");
	assert_hints_refused(target, "cell.payload = point *\ncell.payload = slot *",
			     "my.hints:2: line 1 has a hint for the same place");
	assert_contains(
		process_expect(typed_run(target, "--hints", testing_scratch("none")), 1)->err->str,
		"cannot read the hints");
	assert_hints_refused(typed_start(typed_path("stripped/server")), "cell.payload = point *",
			     "need the target's debug information");
}

TEST(a_file_from_another_editor_means_the_same)
{
	static const char text[] =
		"\xef\xbb\xbf# caf\xc3\xa9\r\n\r\n\tserver.sessions\t->\tstruct cell.payload=struct session*\t# users\r\n";
	struct process *target = typed_start(typed_path("gcc/server"));
	gsize size;
	g_autofree char *wide = g_convert(text, -1, "UTF-16LE", "UTF-8", NULL, &size, NULL);
	assert_int_equal(table_value(typed_census(target, "--hints", write_hints(text, -1)),
				     "session", "count"),
			 100);
	assert_int_equal(
		table_value(typed_census(target, "--hints", write_hints(wide, (gssize)size)),
			    "session", "count"),
		100);
}

TEST(a_hint_that_the_objects_refute_names_nothing)
{
	const struct table *census = typed_census(typed_start(typed_path("gcc/server")), "--hints",
						  write_hints("cell.payload = journal *", -1));
	assert_int_equal(table_value(census, "journal", "count"), 3);
	assert_int_equal(table_value(census, "via cell.payload", "count"), 200);
}

TEST(the_name_of_an_owner_is_a_place_for_a_hint)
{
	const struct table *census = typed_census(
		typed_start(typed_path("gcc/server")), "--hints",
		write_hints("server.extras[] as extra\nlast_touched = session * as touched", -1));
	assert_int_equal(table_value(census, "extra", "count"), 4);
	assert_int_equal(table_value(census, "touched", "count"), 1);
}

TEST(a_hint_can_depend_on_what_is_pointed_to)
{
	struct process *target = typed_start(typed_path("gcc/server"));
	const char *hints =
		write_hints("server.sessions -> cell.payload = session[user == 0] *", -1);
	assert_int_equal(
		table_value(typed_census(target, "--hints", hints), "via cell.payload", "count"),
		200);
	hints = write_hints("server.sessions -> cell.payload = session[user != 0] *", -1);
	assert_int_equal(table_value(typed_census(target, "--hints", hints), "session", "count"),
			 100);
	assert_hints_refused(target, "cell.payload = session[usr == 0] *",
			     "session has no field \"usr\"");
}

TEST(a_draft_is_all_comments_and_has_the_types_that_fit)
{
	struct process *target = typed_start(typed_path("glib"));
	const char *draft =
		process_expect(heapcensus("hints", target->pid_text, "--max-pause", "10"), 0)
			->out->str;
	assert_false(g_regex_match_simple("^[^#\\n]", draft, G_REGEX_MULTILINE, 0));
	assert_contains(draft, "\n# GHashTable.keys[] = char *    # fits 64 of 64\n");
	const char *line = strstr(draft, "\n# GList.data = ") ?: "\n# ";
	assert_true(g_str_has_prefix(line, "\n# GList.data = user * "));

	line += strlen("\n# ");
	const struct table *census =
		typed_census(target, "--hints", write_hints(line, (gssize)strcspn(line, "\n")));
	assert_int_equal(table_value(census, "user", "count"), 2 * 5000);
}

TEST(redis_has_an_entry_for_each_key_and_its_hints_name_the_rest)
{
	enum {
		KEYS = 50000,
		OWN_ENTRIES = 2000,    /* commands and settings */
		SHARED_OBJECTS = 10500 /* the small integers, and common replies */
	};
	struct process *redis = redis_start(REDIS_BUILT, NULL);
	(void)redis_command(
		"eval",
		testing_format("for i = 1, %d do redis.call('set', 'key:' .. i, 'value' .. i) end "
			       "for i = 1, 300 do redis.call('zadd', 'ranks', i, 'member' .. i) "
			       "redis.call('hset', 'hash' .. i, 'field', 'value') end",
			       KEYS),
		"0");
	struct process *run = typed_csv(redis, "--hints", "none");
	const struct table *plain = table_parse(run->out->str);
	assert_in_range(table_value(plain, "dictEntry", "count"), KEYS, KEYS + OWN_ENTRIES);
	assert_in_range(table_value(plain, "via dictEntry.key", "count"), KEYS, KEYS + OWN_ENTRIES);
	assert_contains(run->err->str, "hangs off dictEntry.key and dictEntry.v.val");

	run = typed_csv(redis);
	assert_contains(run->err->str, "using the hints for redis");
	const struct table *hinted = table_parse(run->out->str);
	assert_in_range(table_value(hinted, "redisObject", "count"), KEYS,
			KEYS + SHARED_OBJECTS + 301);
	assert_in_range(table_value(hinted, "sds", "count"), KEYS, KEYS + OWN_ENTRIES);
	assert_int_equal(table_value(hinted, "listpack", "count"), 300);
	assert_int_equal(table_value(hinted, "zskiplistNode", "count"), 300 + 1);

	/* The user's come first, and the shipped ones still apply. */
	const struct table *both = typed_census(
		redis, "--hints", write_hints("robj[encoding == 11].ptr as small hash", -1));
	assert_int_equal(table_value(both, "small hash", "count"), 300);
	assert_in_range(table_value(both, "sds", "count"), KEYS, KEYS + OWN_ENTRIES);
}
