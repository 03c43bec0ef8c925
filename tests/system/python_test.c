/* CPython's heap: on Debian's interpreter, or on the one that HEAPCENSUS_PYTHON names. */

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/ledger.h"
#include "tests/support/python.h"
#include "tests/support/run_folder.h"

static struct process *start_known(const char *argument, const char *const *environment)
{
	return python_start(python_under_test(), "known_objects.py", argument, environment);
}

static void need_pools(void)
{
	if (g_str_equal(python_evaluate("'t' in sys.abiflags"), "True"))
		testing_skip("a free-threaded build has no allocator but mimalloc");
}

static struct process *start_on_debians(const char *script, const char *argument)
{
	if (g_getenv("HEAPCENSUS_PYTHON"))
		testing_skip("it needs Debian's interpreter, and ./dev check runs it on that");
	return python_start(DEBIAN_PYTHON, script, argument, NULL);
}

static void assert_known_counts(const struct table *census)
{
	assert_int_equal(table_value(census, "__main__.Order", "count"), 20000);
	assert_int_equal(table_value(census, "__main__.Customer", "count"), 300);
	assert_int_equal(table_value(census, "__main__.Basket", "count"), 300);
	assert_int_equal(table_value(census, "__main__.Basket items", "count"), 300);
	assert_int_equal(table_value(census, "__main__.Point", "count"), 1000);
	assert_int_equal(table_value(census, "__main__.Registry.Entry", "count"), 5000);
	assert_int_equal(table_value(census, "__main__.Local", "count"), 70);
}

TEST(counts_of_known_classes_are_exact)
{
	assert_known_counts(python_census(start_known(NULL, NULL), "type"));
}

TEST(counts_are_the_same_with_all_objects_in_malloc)
{
	need_pools();
	assert_known_counts(python_census(start_known(NULL, ARGS("PYTHONMALLOC=malloc")), "type"));
}

TEST(only_true_references_keep_an_object_reachable)
{
	const struct table *census = python_census(start_known(NULL, NULL), "type");
	/* A false edge would reach them all. A stale word on a C stack may reach one or two. */
	assert_in_range(table_value(census, "__main__.Lost", "unreachable_count"), 47, 50);
	assert_in_range(table_value(census, "__main__.Popped", "unreachable_count"), 1, 4);
	for (size_t i = 0; i < census->rows->len; i++) {
		const char *key = table_cell(census, i, "key");
		if (g_str_has_prefix(key, "__main__.") && !strstr(key, "Lost") &&
		    !strstr(key, "Popped"))
			assert_int_equal(table_number(census, i, "unreachable_count"), 0);
	}
	/* The collector has just run, so next to nothing else is garbage. */
	assert_true(table_sum(census, "unreachable_total") < table_sum(census, "total") / 200);
}

TEST(the_2_level_key_has_the_class_and_the_attributes)
{
	const struct table *census = python_census(start_known(NULL, NULL), "type2");
	assert_int_equal(
		table_value(census, "__main__.Customer[type,str,__main__.Basket]", "count"), 300);
	assert_int_equal(table_value(census, "__main__.Point[type,float,float]", "count"), 1000);
	/* The values are in a dict up to 3.10, then in an array, and from 3.13 on in the instance.
	 */
	int minor = (int)g_ascii_strtoll(python_evaluate("sys.version_info.minor"), NULL, 10);
	const char *key = minor <= 10   ? "dict values[__main__.Customer,int]"
			  : minor <= 12 ? "__main__.Order values[__main__.Customer,int]"
					: "__main__.Order[type,__main__.Customer,int]";
	assert_int_equal(table_value(census, key, "count"), 20000);
}

TEST(paths_start_at_the_programs_own_variables)
{
	const struct process *target = start_known(NULL, NULL);
	const char *baskets = python_why(target, "__main__.Basket");
	assert_contains(baskets, "__main__.customers");
	assert_contains(baskets, "__main__.Customer.orders");
	assert_contains(python_why(target, "__main__.Registry.Entry"), "__main__.Registry.entries");
	assert_contains(python_why(target, "__main__.Local"), "hold_locally(): only_here");
}

/* From a line of sys._debugmallocstats(), such as "# bytes in allocated blocks = 1,234". */
static uint64_t statistic(const char *text, const char *name)
{
	assert_contains(text, name);
	uint64_t number = 0;
	for (const char *at = strchr(strstr(text, name), '='); *at != '\n'; at++)
		if (g_ascii_isdigit(*at))
			number = 10 * number + g_ascii_digit_value(*at);
	if (!number)
		testing_fail("the statistics have no number for \"%s\"", name);
	return number;
}

static void assert_pools_match_statistics(struct process *target)
{
	enum {
		LARGEST_BLOCK = 512,
		BLOCK_STEP = 16
	};
	process_await_error(target, "# bytes lost to arena alignment");
	uint64_t arenas = statistic(target->err->str, "# arenas allocated current");
	uint64_t arenas_size = statistic(target->err->str, "bytes/arena");
	const struct heap *heap = ledger_analyse(target)->heap;
	/*
	 * The arenas are anonymous memory, as is less than an arena's worth of other claimed
	 * memory. A small chunk of malloc's is never a whole step.
	 */
	uint64_t block_bytes = 0, arena_bytes = 0;
	for (guint i = 0; i < heap->image->mappings->len; i++)
		if (!image_mapping(heap->image, i)->path[0])
			arena_bytes += ranges_common_size(heap->claimed,
							  image_mapping(heap->image, i)->range);
	for (object_id id = 0; id < heap->count; id++) {
		if (heap->flags[id] & OBJECT_UNCOUNTED ||
		    image_find_mapping(heap->image, heap_address(heap, id))->path[0])
			continue;
		uint64_t size = heap_size(heap, id);
		block_bytes += size <= LARGEST_BLOCK && size % BLOCK_STEP == 0 ? size : 0;
		arena_bytes -= size > LARGEST_BLOCK ? size : 0;
	}
	assert_int_equal(block_bytes, statistic(target->err->str, "# bytes in allocated blocks"));
	assert_in_range(arena_bytes, arenas_size, arenas_size + arenas_size / arenas - 1);
}

TEST(pools_add_up_to_the_interpreters_own_statistics)
{
	need_pools();
	assert_pools_match_statistics(start_known("statistics", NULL));
}

/* Python's bytes are taken to be all that no shared library, such as OpenSSL, holds for itself. */
static void assert_pythons_bytes_are_named(const struct process *target)
{
	const struct table *census = python_census(target, "evidence,root");
	uint64_t named = 0, unnamed = 0;
	for (size_t i = 0; i < census->rows->len; i++) {
		const char *key = table_cell(census, i, "key");
		if (g_str_has_prefix(key, "runtime | "))
			named += table_number(census, i, "total");
		else if (!strstr(key, ".so."))
			unnamed += table_number(census, i, "total");
	}
	printf("%.2f%% of Python's bytes have a name\n", 100.0 * named / (named + unnamed));
	assert_true(named >= 99 * unnamed && named > 0);
}

TEST(nearly_all_of_pythons_bytes_have_a_name)
{
	assert_pythons_bytes_are_named(start_known(NULL, NULL));
}

TEST(debug_hooks_change_no_count_and_get_a_note)
{
	const struct process *target = start_known(NULL, ARGS("PYTHONDEVMODE=1"));
	assert_known_counts(python_census(target, "type"));
	assert_pythons_bytes_are_named(target);
	const struct process *why = process_expect(
		heapcensus("why", target->pid_text, "__main__.Basket", PATIENTLY), 0);
	assert_contains(why->out->str, "__main__.customers[…] → __main__.Customer.orders");
	assert_contains(why->err->str, "debug hooks");
}

TEST(objects_of_subinterpreters_are_counted_and_have_paths)
{
	const struct process *target =
		python_start(python_under_test(), "odd_pythons.py", "subinterpreters", NULL);
	const struct table *census = python_census(target, "type");
	assert_int_equal(table_value(census, "__main__.Inside", "count"), 3 * 30000);
	assert_int_equal(table_value(census, "__main__.Inside", "unreachable_count"), 0);
	assert_contains(python_why(target, "__main__.Inside"), "__main__.kept[] → __main__.Inside");
	assert_pythons_bytes_are_named(target);
}

static void assert_version_is_refused(const char *version, const char *words)
{
	const struct process *target = start_on_debians("odd_pythons.py", version);
	const struct process *census =
		heapcensus("census", target->pid_text, PATIENTLY, "--format", "csv");
	assert_contains(census->err->str, words);
	assert_true(table_find(table_parse(census->out->str), "key", "dict") < 0);
}

TEST(a_later_version_is_refused_by_name)
{
	assert_version_is_refused("0x031000f0", "this is CPython 3.16, so only its malloc heap");
	assert_version_is_refused("0x030f00a3", "this is an alpha or beta of CPython 3.15");
	/* It does not have the description of itself that this version would. */
	assert_version_is_refused("0x030e00f0", "this is an unusual build of CPython 3.14");
}

TEST(pyarrows_buffers_are_held_by_their_python_objects)
{
	enum {
		BYTES = 40 * (1 << 20)
	};
	if (g_str_equal(python_evaluate("__import__('importlib.util').util.find_spec('pyarrow')"),
			"None"))
		testing_skip(
			"this interpreter has no pyarrow; ./dev matrix python has one that does");
	const struct process *target =
		python_start(python_under_test(), "odd_pythons.py", "pyarrow", NULL);
	const struct table *census = python_census(target, "root");
	assert_in_range(table_value(census, "__main__.buffers", "total"), BYTES, BYTES * 1.3);
	assert_in_range(table_value(census, "__main__.tables", "total"), BYTES, BYTES * 1.3);
}

static void serve(struct process *application, const char *requests)
{
	process_write_line(application, requests);
	process_await_line(application, "served");
}

TEST(web_application_is_named_and_its_cache_is_the_top_suspect)
{
	struct process *application = start_on_debians("web_app.py", NULL);
	serve(application, "20");
	struct process *daemon = process_start_heapcensus(ARGS(
		"attach", application->pid_text, PATIENTLY, "-i", "200ms", "-o", run_folder()));
	for (int round = 0; round < 10; round++) {
		serve(application, "25");
		run_folder_await_anew(daemon, "sample ");
	}
	process_signal(daemon, SIGINT);
	process_expect(daemon, 0);
	const char *suspects = run_folder_fact("suspects");
	assert_true(strstr(suspects, "\"key\"") == strstr(suspects, "\"key\": \"bytearray data\""));
	assert_contains(suspects, "__main__.responses");

	process_write_line(application, "statistics");
	process_await_line(application, "still");
	assert_pools_match_statistics(application);
	assert_pythons_bytes_are_named(application);
}
