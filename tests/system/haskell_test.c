/* The census of a Haskell heap, against how it was built and against the runtime's own profile. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/haskell.h"

static struct process *start_zoo(const char *name, const char *runtime_options)
{
	return haskell_start(ARGS(haskell_program(name)),
			     ARGS(testing_format("GHCRTS=%s", runtime_options)));
}

static char *replaced(const char *text, const char *pattern, const char *by)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
	return testing_defer(g_free, g_regex_replace(regex, text, -1, 0, by, 0, NULL));
}

/* After its last collection the program prints, and waits for a line. That takes a few closures. */
static void assert_band(const struct table *census, const char *band, uint64_t bytes)
{
	enum {
		PRINTING = 256
	};
	const char *key =
		replaced(band, "^([^:]+?)(?:-[0-9][^:]*)?:((?:[A-Z]\\w*\\.)*[A-Z]\\w*)\\.(.+)$",
			 "\\1:\\2:\\3");
	uint64_t total = table_find(census, "key", key) < 0 ? 0 : table_value(census, key, "total");
	uint64_t allowed = g_str_has_prefix(key, "main:") || g_str_has_prefix(key, "containers:")
				   ? 0
				   : PRINTING;
	if (total + allowed < bytes || total > bytes + allowed)
		testing_fail("%s has %lu bytes, and %lu by +RTS -hT", key, total, bytes);
}

static void assert_equals_profile(const char *name)
{
	const char *path = testing_scratch(name);
	assert_int_equal(symlink(haskell_program(name), path), 0);
	/* The profile goes to the working folder, and has a sample for each collection. */
	struct process *zoo = haskell_start(
		ARGS("env", "-C", testing_scratch("."), path, "+RTS", "-hT", "-i0", "-A64m"), NULL);
	haskell_ask(zoo, "collect");
	const struct table *census = haskell_census(zoo->pid_text, "type");
	haskell_assert_zoo(census);

	const char *sample =
		g_strrstr(testing_read_file(testing_format("%s.hp", path)), "BEGIN_SAMPLE");
	char **lines = testing_defer((GDestroyNotify)g_strfreev, g_strsplit(sample, "\n", -1));
	unsigned bands = 0;
	for (char **line = lines + 1; !g_str_has_prefix(*line, "END_SAMPLE"); line++, bands++) {
		char *bytes = strchr(*line, '\t');
		*bytes++ = '\0';
		/* The profile counts a pinned block whole, or only the first array in it. */
		if (!g_str_equal(*line, "ARR_WORDS"))
			assert_band(census, *line, strtoull(bytes, NULL, 10));
	}
	assert_in_range(bands, 50, 500);
	uint64_t arrays = 3 * (16 + 3000000) + 1000 * (16 + 1000);
	assert_in_range(table_value(census, "ARR_WORDS", "total"), arrays, arrays + 256 * 1024);
	assert_int_equal(table_value(census, "ARR_WORDS", "max"), 16 + 3000000);
}

TEST(a_plain_program_is_counted_as_by_its_own_profile)
{
	assert_equals_profile("zoo");
}

TEST(a_threaded_program_is_counted_as_by_its_own_profile)
{
	assert_equals_profile("zoo-threaded");
}

TEST(a_dynamic_program_is_counted_as_by_its_own_profile)
{
	assert_equals_profile("zoo-dynamic");
}

TEST(garbage_that_awaits_collection_is_not_counted)
{
	struct process *zoo = start_zoo("zoo", "-A64m");
	haskell_ask(zoo, "litter");
	const struct table *census = haskell_census(zoo->pid_text, "type");
	haskell_assert_zoo(census);
	assert_int_equal(table_value(census, "main:Main:Fresh", "count"), 1019);
}

TEST(the_collector_s_options_do_not_change_the_counts)
{
	const char *const *options = ARGS("-c", "-G1", "-G3", "-N2 -A8m -n1m", "-xb0x5000000000");
	for (; *options; options++) {
		struct process *zoo = start_zoo("zoo-threaded", *options);
		haskell_ask(zoo, "churn 1");
		haskell_assert_zoo(haskell_census(zoo->pid_text, "type"));
		assert_contains(process_finish(zoo)->out->str, "sound");
	}
}

TEST(the_two_level_key_lists_every_pointer_in_order)
{
	const struct table *census = haskell_census(start_zoo("zoo", "")->pid_text, "type2");
	assert_int_equal(table_value(census,
				     "ghc-prim:GHC.Types::[main:Main:Entry,ghc-prim:GHC.Types::]",
				     "count"),
			 100000 - 1);
	assert_int_equal(table_value(census,
				     "ghc-prim:GHC.Types::[main:Main:Entry,ghc-prim:GHC.Types:[]]",
				     "count"),
			 1);
	assert_int_equal(table_value(census, "main:Main:Entry[]", "count"), 100000);
	assert_int_equal(table_value(census, "main:Main:Bytes[ARR_WORDS]", "count"), 1003);
	GString *array = g_string_new("MUT_ARR_PTRS_FROZEN_CLEAN[main:Main:InArray");
	for (int i = 1; i < 200000; i++)
		g_string_append(array, ",main:Main:InArray");
	const char *key =
		testing_defer(g_free, g_string_free(g_string_append_c(array, ']'), FALSE));
	assert_true(table_find(census, "key", key) >= 0);
}

TEST(only_ghc_debug_s_format_keeps_a_package_s_version)
{
	struct process *census =
		heapcensus("census", start_zoo("zoo", "")->pid_text, "--format", "ghc-debug");
	const char *text = process_expect(census, 0)->out->str;
	assert_contains(text, "\nmain:Main:Entry:2400000:100000:24:24.0\n");
	assert_true(g_regex_match_simple(
		"^containers-[0-9][^:]*:Data.Map.Internal:Bin:48096:1002:48:48.0$", text,
		G_REGEX_MULTILINE, 0));
}

TEST(each_closure_has_the_runtime_s_root_that_holds_it)
{
	const struct table *census = haskell_census(start_zoo("zoo", "")->pid_text, "type,root");
	assert_int_equal(table_value(census, "main:Main:InStablePtr | stable pointers", "count"),
			 1006);
	assert_int_equal(table_value(census, "main:Main:InWeak | weak pointers", "count"), 1007);
	assert_int_equal(table_value(census, "main:Main:InCaf | CAFs", "count"), 1003);
	assert_int_equal(table_value(census,
				     "main:Main:Entry | Haskell threads[1] (blocked on a read)",
				     "count"),
			 100000);
}

TEST(a_program_without_names_is_told_how_to_get_them)
{
	struct process *census =
		heapcensus("census", start_zoo("zoo", "")->pid_text, "--max-pause=20");
	assert_contains(process_expect(census, 0)->err->str,
			"for the name and line of each, build the program with -");
}

TEST(what_a_foreign_pointer_holds_of_the_malloc_heap_is_reachable)
{
	const struct table *census =
		haskell_census(start_zoo("zoo", "")->pid_text, "size,evidence");
	assert_int_equal(table_value(census, "1000 B | owner", "count"), 77);
	assert_int_equal(table_value(census, "1000 B | owner", "unreachable_count"), 0);
}

TEST(a_snapshot_gives_the_same_census_on_any_number_of_workers)
{
	const char *snapshot = testing_scratch("snapshot");
	struct process *zoo = start_zoo("zoo-threaded", "-N2");
	haskell_ask(zoo, "churn 2");
	process_expect(heapcensus("snapshot", zoo->pid_text, "-o", snapshot, "--max-pause", "10"),
		       0);
	process_finish(zoo);
	haskell_assert_zoo(haskell_census(snapshot, "type"));
	struct process *one =
		heapcensus("census", snapshot, "--by", "type2", "--format", "csv", "-j", "1");
	struct process *four =
		heapcensus("census", snapshot, "--by", "type2", "--format", "csv", "-j", "4");
	assert_true(g_string_equal(process_expect(one, 0)->out, four->out));
}

static void assert_heap_unread(struct process *program, const char *reason)
{
	struct process *census = heapcensus("census", program->pid_text, "--format", "csv");
	assert_contains(process_expect(census, 4)->err->str, reason);
	assert_null(strstr(census->out->str, "main:Main"));
}

/* With one of the runtime's strings changed, in place. */
static struct process *start_disguised(const char *pattern, const char *replacement)
{
	char *bytes;
	size_t size;
	assert_true(g_file_get_contents(haskell_program("zoo"), &bytes, &size, NULL));
	testing_defer(g_free, bytes);
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	int start;
	assert_true(g_regex_match_full(regex, bytes, size, 0, 0, &match, NULL));
	do {
		g_match_info_fetch_pos(match, 1, &start, NULL);
		memcpy(bytes + start, replacement, strlen(replacement) + 1);
	} while (g_match_info_next(match, NULL));
	const char *path = testing_scratch("disguised");
	assert_true(g_file_set_contents_full(path, bytes, size, 0, 0700, NULL));
	return haskell_start(ARGS(path), NULL);
}

TEST(an_unknown_version_is_refused_by_name)
{
	assert_heap_unread(start_disguised("(9\\.(?:0|6|10)\\.\\d)\\x00", "9.3.1"), "GHC 9.3.1");
}

TEST(a_profiled_runtime_is_refused_by_name)
{
	assert_heap_unread(start_disguised("\\x00(rts_v)\\x00", "rts_p"), "profiled build");
}

TEST(the_non_moving_collector_is_refused_by_name)
{
	struct process *zoo = start_zoo("zoo-threaded", "--nonmoving-gc");
	haskell_ask(zoo, "churn 1");
	assert_heap_unread(zoo, "non-moving collector");
	assert_contains(process_finish(zoo)->out->str, "sound");
}

/* The largest key of a program that has leaked. */
static const char *find_leak(const char *name)
{
	struct process *leak = haskell_start(ARGS(haskell_program(name)), NULL);
	struct process *census = heapcensus("census", leak->pid_text, "--by", "source", "--match",
					    "^THUNK", "--format", "csv", "--max-pause", "10");
	return table_cell(table_parse(process_expect(census, 0)->out->str), 0, "key");
}

TEST(a_thunk_s_source_is_its_line)
{
	const char *key = find_leak("leak");
	assert_contains(key, " Main.");
	assert_contains(key, "Leak.hs:12");
}
