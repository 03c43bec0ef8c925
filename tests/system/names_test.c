/* Names, against what the typed programs recorded as they allocated. */
#include <string.h>

#include "base/clock.h"
#include "source/open.h"
#include "tests/support/table.h"
#include "tests/support/truth.h"
#include "tests/support/typed.h"

static const char *misses_of(const char *program, const char *hints)
{
	g_autoptr(GError) error = NULL;
	struct process *target = typed_start(typed_path(program));
	struct source_options options = {.max_pause_ns = 10 * NS_PER_SECOND,
					 .stub_path = testing_built("heapcensus-stub")};
	OWNED(source) source = source_open(target->pid_text, &options, &error);
	assert_no_error(error);
	OWNED(analysis)
	analysis = analysis_create(&(struct analysis_options){.names = {hints}}, &error);
	assert_no_error(error);
	struct truth_score score = {0};
	/* The second sample has only what the first one kept of the debug information. */
	bool is_scored = true;
	for (int sample = 0; sample < 2 && is_scored; sample++)
		is_scored = analysis_capture(analysis, source, 0, &error);
	is_scored = is_scored && truth_score(analysis, typed_record(), &score, &error);
	assert_no_error(error);
	assert_true(is_scored && score.exact_bytes >= score.reachable_bytes / 100 * 95);
	char *misses = testing_defer(g_free, truth_list_misses(&score));
	g_hash_table_destroy(score.misses);
	process_finish(target);
	return misses;
}

static void assert_c_is_exact(const char *build)
{
	const char *misses = misses_of(testing_format("%s/server", build),
				       testing_source("tests/targets/typed/server.hints"));
	if (*misses)
		testing_fail("built as %s, these were misnamed:\n%s", build, misses);
}

TEST(c_with_hints_is_named_exactly)
{
	assert_c_is_exact("gcc");
}

TEST(every_kind_of_debug_information_gives_the_same_names)
{
	for (const char *const *build =
		     ARGS("clang", "gcc-dwarf4", "clang-dwarf4", "lto", "compressed", "split",
			  "type-units", "linked", "dwz", "zstd", "dwz5", "dwp", "dwp-dwarf4");
	     *build; build++)
		assert_c_is_exact(*build);
}

TEST(what_hangs_off_a_void_pointer_is_named_by_its_owner)
{
	assert_string_equal(misses_of("gcc/server", NULL),
			    "char[n] -> under cell.payload: 100\n"
			    "char[n] -> under server.extras[]: 3\n"
			    "char[n] -> under server.tagged: 1\n"
			    "char[n] -> under server.values[].as: 33\n"
			    "header -> via server.body: 1\n"
			    "point -> via cell.payload: 100\n"
			    "point -> via server.values[].as: 33\n"
			    "session -> via cell.payload: 100\n"
			    "session -> via server.extras[]: 3\n"
			    "session -> via server.tagged: 1\n"
			    "session*[n] -> void*[n]: 1\n"
			    "slot -> via server.values[].as: 33\n");
}

TEST(cxx_with_libstdcxx_is_named_exactly)
{
	assert_string_equal(misses_of("shop-gcc", NULL), "");
}

TEST(cxx_with_libcxx_is_named_exactly)
{
	assert_string_equal(misses_of("shop-libc++", NULL), "");
}

TEST(rust_is_named_exactly)
{
	assert_string_equal(misses_of("depot", NULL), "");
}

TEST(coroutine_frames_and_what_an_any_or_a_closure_holds_are_named_exactly)
{
	assert_string_equal(misses_of("tasks", NULL), "");
}

TEST(glib_with_hints_is_named_exactly)
{
	g_setenv("G_SLICE", "always-malloc", TRUE);
	const char *misses = misses_of("glib", testing_source("tests/targets/typed/glib.hints"));
	g_unsetenv("G_SLICE");
	assert_string_equal(misses, "");
}

TEST(a_gobject_is_named_by_its_type_in_a_stripped_program)
{
	g_setenv("G_SLICE", "always-malloc", TRUE);
	struct process *target = typed_start(typed_path("glib-stripped"));
	g_unsetenv("G_SLICE");
	const struct table *census = typed_census(target);
	assert_int_equal(table_value(census, "ShopWindow", "count"), 5000);
	assert_int_equal(table_value(census, "GObject", "count"), 5000);
}

/* A stale pointer may keep one structure of each kind reachable. */
TEST(a_lost_rust_cycle_is_named_if_only_one_type_fits_it)
{
	struct process *target = typed_start(typed_path("cycles"));
	const struct table *lost = typed_census(target, "--unreachable", "--by", "type,evidence");
	assert_in_range(table_value(lost, "alloc::rc::RcInner<cycles::Parent> | guess", "count"),
			298, 300);
	assert_in_range(table_value(lost, "alloc::rc::RcInner<cycles::Kid> | guess", "count"), 594,
			600);
	assert_in_range(table_value(lost, "alloc::sync::ArcInner<cycles::Node> | guess", "count"),
			996, 1000);
	assert_in_range(table_value(lost, "untyped 200 B | size", "count"), 298, 300);
	assert_contains(
		typed_run(target, "--unreachable", "--by", "root", "--format", "csv")->out->str,
		"lost cycle of alloc::rc::RcInner<cycles::Kid>.parent and "
		"alloc::rc::RcInner<cycles::Parent>.kids (guess)");
}

TEST(a_small_rust_program_is_not_told_to_build_with_debug_information)
{
	assert_null(strstr(typed_csv(typed_start(typed_path("cycles")))->err->str, "with -g"));
}

TEST(rtti_alone_names_the_classes_of_a_stripped_program)
{
	for (const char *const *program = ARGS("shop-gcc-stripped", "shop-libc++-stripped");
	     *program; program++) {
		const struct table *census = typed_census(typed_start(typed_path(*program)));
		assert_int_equal(table_value(census, "shop::Card", "count"), 300);
		assert_int_equal(table_value(census, "shop::Invoice", "count"), 100);
		assert_int_equal(table_value(census, "shop::Cash[n]", "count"), 1);
		assert_int_equal(table_value(census, "shop::Shelf<unsigned long, 3>", "count"),
				 100);
		assert_int_equal(
			table_value(census, "std::shared_ptr<shop::Customer> block", "count"),
			2100);
	}
}

TEST(a_stale_pointer_in_a_class_is_not_credited_with_the_heap)
{
	const struct table *census = typed_census(typed_start(typed_path("shop-gcc-stripped")));
	for (size_t row = 0; row < census->rows->len; row++)
		if (g_str_has_prefix(table_cell(census, row, "key"), "under "))
			assert_in_range(table_number(census, row, "total"), 0,
					table_sum(census, "total") / 20);
}

/* A stale pointer may keep some of the lost ones reachable, and those are not guessed at. */
TEST(a_leak_that_only_one_type_fits_is_marked_as_a_guess)
{
	struct process *target = typed_start(typed_path("gcc/server"));
	const struct table *lost = typed_census(target, "--unreachable", "--by", "type,evidence");
	assert_in_range(table_value(lost, "orphan | guess", "count"), 90, 100);
	assert_in_range(table_value(lost, "char[n] | guess", "count"), 90, 100);
	assert_in_range(table_value(typed_census(target), "orphan", "guessed"), 90, 100);
	assert_contains(typed_run(target, "--unreachable")->out->str, "  orphan (guess)\n");
	assert_null(strstr(typed_run(target, "--by", "type,evidence")->out->str, "guess (guess)"));
}

TEST(each_path_to_a_guess_is_marked_once)
{
	struct process *target = typed_start(typed_path("gcc/server"));
	const struct table *paths =
		table_parse(process_expect(heapcensus("why", target->pid_text, "orphan",
						      "--max-pause=10", "--format=csv"),
					   0)
				    ->out->str);
	assert_string_equal(table_cell(paths, 0, "path"),
			    "lost orphan (guess) → orphan.next (repeated) → orphan");
}

TEST(a_guess_below_a_head_with_no_type_is_marked_at_the_end_of_its_path)
{
	struct process *target =
		process_start(ARGS(typed_path("pools"), typed_record(), "library", "lost"), NULL);
	process_await_line(target, "ready");
	assert_contains(process_expect(heapcensus("why", target->pid_text, "note", "--max-pause=10",
						  "--format=csv"),
				       0)
				->out->str,
			" note (guess),");
}

TEST(evidence_tells_how_each_object_was_named)
{
	const struct table *c =
		typed_census(typed_start(typed_path("gcc/server")), "--by", "type,evidence",
			     "--hints", testing_source("tests/targets/typed/server.hints"));
	assert_int_equal(table_value(c, "session | hint", "count"), 101);
	assert_int_equal(table_value(c, "tree | typed pointer", "count"), 4000);
	const struct table *cxx =
		typed_census(typed_start(typed_path("shop-gcc")), "--by", "type,evidence");
	assert_int_equal(table_value(cxx, "shop::Card | vtable", "count"), 300);
}

TEST(the_census_states_the_share_that_has_a_type)
{
	struct process *target = typed_start(typed_path("gcc/server"));
	const struct table *census = typed_census(target, "--by", "evidence");
	uint64_t all = table_sum(census, "total");
	uint64_t known =
		all -
		(table_find(census, "key", "size") >= 0 ? table_value(census, "size", "total") : 0);
	uint64_t typed = 1000 * (known - table_value(census, "owner", "total")) / all;
	known = 1000 * known / all;
	assert_contains(typed_run(target)->out->str,
			testing_format("%.1f%% of the bytes have a type, %.1f%% a type or an owner",
				       (double)typed / 10, (double)known / 10));
}

TEST(two_level_keys_leave_out_what_is_not_a_pointer_in_use)
{
	const struct table *census =
		typed_census(typed_start(typed_path("shop-gcc")), "--by", "type2");
	assert_int_equal(table_value(census, "shop::Till[char[n]]", "count"), 100);
	for (size_t row = 0; row < census->rows->len; row++) {
		const char *key = table_cell(census, row, "key");
		/* Spare capacity and short strings are full of stale pointers to other things. */
		if (g_str_has_prefix(key, "shop::Item[n][") || g_str_has_prefix(key, "char[n]["))
			assert_true(g_regex_match_simple(
				"^[^[]*\\[n\\]\\[(char\\[n\\],?|\\.\\.\\.)*\\]$", key, 0, 0));
	}
}

TEST(any_number_of_workers_gives_the_same_names)
{
	for (const char *const *program = ARGS("gcc/server", "shop-gcc", "depot"); *program;
	     program++) {
		const struct process *target = typed_start(typed_path(*program));
		assert_string_equal(
			typed_csv(target, "--by", "type2,evidence", "-j", "1")->out->str,
			typed_csv(target, "--by", "type2,evidence", "-j", "5")->out->str);
	}
}
