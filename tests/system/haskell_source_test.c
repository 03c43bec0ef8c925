/* Paths and values of a Haskell heap, against the source of tests/targets/haskell/Service.hs. */
#include <string.h>

#include "tests/support/haskell.h"
#include "tests/support/shown.h"

struct service {
	const char *snapshot, *keeper_id;
};

static struct service take_service(void)
{
	struct process *process = process_start(ARGS(haskell_program("service")), NULL);
	struct service service = {testing_scratch("snapshot"),
				  process_await_line(process, "keeper ThreadId ")};
	process_await_line(process, "ready");
	process_expect(
		heapcensus("snapshot", process->pid_text, "-o", service.snapshot, "--max-pause=20"),
		0);
	return service;
}

static void assert_matches(const char *text, const char *pattern)
{
	if (!g_regex_match_simple(pattern, text, 0, 0))
		testing_fail("\"%s\" does not match %s", text, pattern);
}

/* The one path of all these objects. */
static const char *only_path(const char *snapshot, const char *key, uint64_t count)
{
	struct process *why = heapcensus("why", snapshot, key, "--format", "csv");
	const struct table *paths = table_parse(process_expect(why, 0)->out->str);
	if (paths->rows->len != 1)
		testing_fail("more than one path:\n%s", why->out->str);
	assert_int_equal(table_number(paths, 0, "count"), count);
	return table_cell(paths, 0, "path");
}

TEST(a_thunk_leads_to_its_top_level_value_and_to_the_function_that_it_applies)
{
	const char *snapshot = take_service().snapshot;
	struct process *counting = heapcensus("census", snapshot, "--by", "source,root", "--match",
					      "THUNK", "--format", "csv");
	const struct table *census = table_parse(process_expect(counting, 0)->out->str);
	const char *key = table_cell(census, 0, "key");
	/* With an info-table map, even a plain application gets code of its own. */
	assert_matches(
		key,
		"^THUNK (applying|in Main.* with) GHC.(Internal.)?Num.\\$fNumInt_\\$c\\+ \\| CAF Main.hits$");
	assert_int_equal(table_number(census, 0, "count"), 50000 - 10);
	const json_t *thunk = shown_object(snapshot, key, "--by", "source,root");
	assert_true(g_str_has_prefix(shown_text(thunk, "text"), "<thunk"));
	assert_contains(testing_format("%s %s %s", shown_value(thunk, ".1"),
				       shown_value(thunk, ".2"), shown_value(thunk, ".3")),
			".Num.$fNumInt_$c+");
}

TEST(a_chan_is_one_step_whether_its_cells_are_clean_or_dirty)
{
	const char *snapshot = take_service().snapshot;
	const struct table *census = haskell_census(snapshot, "type");
	assert_true(table_value(census, "MVAR_CLEAN", "count") >= 19000);
	assert_true(table_value(census, "MVAR_DIRTY", "count") >= 50);
	const char *path = only_path(snapshot, "main:Main:Job", 20050);
	assert_matches(path, ":ChItem.2\\[MVar\\] \\(repeated\\) → \\S+:ChItem.1 → main:Main:Job$");
	assert_null(strstr(path, "MVAR_"));
}

TEST(a_thread_has_its_id_its_state_and_the_frame_that_holds)
{
	struct service service = take_service();
	const char *path = only_path(service.snapshot, "main:Main:Held", 3000);
	assert_matches(path,
		       testing_format("^Haskell thread(s| keeper)\\[%s\\] \\(blocked in STM\\) → "
				      "TSO.stack\\[Main.keeper\\S* at Service.hs:5\\d",
				      service.keeper_id));
	/* An info-table map came with labels, in GHC 9.6. */
	assert_int_equal(strstr(path, "Haskell thread keeper") != NULL,
			 g_regex_match_simple("Service.hs:\\d+:", path, 0, 0));

	const char *thread = testing_defer(g_free, g_strndup(path, strcspn(path, "]") + 1));
	struct process *census =
		heapcensus("census", service.snapshot, "--from", thread, "--format", "csv");
	const struct table *reached = table_parse(process_expect(census, 0)->out->str);
	assert_int_equal(table_value(reached, "main:Main:Held", "count"), 3000);
	assert_int_equal(table_find(reached, "key", "main:Main:Job"), -1);
}

TEST(threads_that_pile_up_are_one_path)
{
	const char *snapshot = take_service().snapshot;
	assert_matches(only_path(snapshot, "main:Main:Waiting", 500),
		       "^Haskell threads \\(blocked on an MVar\\) → TSO.stack\\[Main\\b");
	struct process *census =
		heapcensus("census", snapshot, "--from", "Haskell threads", "--format", "csv");
	const struct table *reached = table_parse(process_expect(census, 0)->out->str);
	assert_int_equal(table_value(reached, "main:Main:Waiting", "count"), 500);
	assert_int_equal(table_value(reached, "main:Main:Job", "count"), 20050);
}

TEST(a_closure_is_shown_as_haskell_would_write_it)
{
	const char *snapshot = take_service().snapshot;
	const json_t *sample = shown_object(snapshot, "main:Main:Sample");
	assert_string_equal(
		shown_text(sample, "text"),
		"Sample (Just (-1000)) \"a \\\"line\\\"\\n\\27\\&1\" [1.0,2.5] (True,'x') "
		"\"größe 1\" \"raw\\255 1\" (Pair 7 1.5)");
	const json_t *reals =
		shown_object(snapshot, shown_text(shown_field(sample, ".3"), "address"));
	assert_string_equal(shown_text(reals, "text"), "[1.0,2.5]");

	const char *list = shown_text(
		shown_object(snapshot, "ghc-prim:GHC.Types::[main:Main:Held,ghc-prim:GHC.Types::]",
			     "--by", "type2"),
		"text");
	assert_matches(list, "^\\[(Held \\d+,)+(Held[ .]*,)?\\.\\.\\.\\]$");
	assert_in_range(strlen(list), 400, 430);
}

TEST(equal_byte_strings_and_texts_are_duplicates)
{
	struct process *census =
		heapcensus("census", take_service().snapshot, "--duplicates", "--format", "csv");
	const struct table *table = table_parse(process_expect(census, 0)->out->str);
	assert_string_equal(table_cell(table, 0, "key"), "ARR_WORDS");
	assert_string_equal(table_cell(table, 0, "preview"), "\"application/json; charset=utf-8\"");
	assert_int_equal(table_number(table, 0, "copies"), 2000);
	assert_int_equal(table_number(table, 0, "wasted"), 1999 * (16 + 32));
	assert_string_equal(table_cell(table, 1, "preview"), "\"a name that repeats\"");
	assert_int_equal(table_number(table, 1, "copies"), 700);
}
