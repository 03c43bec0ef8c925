/* CPython's heap: on Debian's interpreter, or on the one that HEAPCENSUS_PYTHON names. */

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/ledger.h"
#include "tests/support/run_folder.h"

#define DEBIAN_PYTHON "/usr/bin/python3"

static struct process *start(const char *python, const char *script, const char *argument,
			     const char *const *environment)
{
	testing_need_program(python);
	struct process *process = process_start(
		ARGS(python, "-B", testing_source(testing_format("tests/targets/%s", script)),
		     argument),
		environment);
	process_await_line(process, "ready");
	return process;
}

static struct process *start_known(const char *argument, const char *const *environment)
{
	return start(g_getenv("HEAPCENSUS_PYTHON") ?: DEBIAN_PYTHON, "known_objects.py", argument,
		     environment);
}

static const struct table *census_by(const struct process *target, const char *by)
{
	return table_parse(process_expect(heapcensus("census", target->pid_text, PATIENTLY,
						     "--format", "csv", "--by", by),
					  0)
				   ->out->str);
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
	assert_known_counts(census_by(start_known(NULL, NULL), "type"));
}

TEST(counts_are_the_same_with_all_objects_in_malloc)
{
	assert_known_counts(census_by(start_known(NULL, ARGS("PYTHONMALLOC=malloc")), "type"));
}

TEST(only_true_references_keep_an_object_reachable)
{
	const struct table *census = census_by(start_known(NULL, NULL), "type");
	/* A false edge would reach them all. Stale words in the interpreter's data reach a few. */
	assert_in_range(table_value(census, "__main__.Lost", "unreachable_count"), 25, 50);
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
	const struct table *census = census_by(start_known(NULL, NULL), "type2");
	assert_int_equal(
		table_value(census, "__main__.Customer[type,str,__main__.Basket]", "count"), 300);
	assert_int_equal(table_value(census, "__main__.Point[type,float,float]", "count"), 1000);
	/* 3.13 keeps the values in the instance. */
	const char *key =
		table_find(census, "key", "__main__.Order[type,__main__.Order values]") < 0
			? "__main__.Order[type,int,__main__.Customer]"
			: "__main__.Order values[int,__main__.Customer]";
	assert_int_equal(table_value(census, key, "count"), 20000);
}

static const char *why(const struct process *target, const char *key)
{
	return process_expect(heapcensus("why", target->pid_text, key, PATIENTLY), 0)->out->str;
}

TEST(paths_start_at_the_programs_own_variables)
{
	const struct process *target = start_known(NULL, NULL);
	const char *baskets = why(target, "__main__.Basket");
	assert_contains(baskets, "__main__.customers");
	assert_contains(baskets, "__main__.Customer.orders");
	assert_contains(why(target, "__main__.Registry.Entry"), "__main__.Registry.entries");
	assert_contains(why(target, "__main__.Local"), "hold_locally(): only_here");
}

/* From a line of sys._debugmallocstats(), such as "# bytes in allocated blocks = 1,234". */
static uint64_t statistic(const char *text, const char *name)
{
	assert_contains(text, name);
	uint64_t number = 0;
	for (const char *at = strchr(strstr(text, name), '='); *at != '\n'; at++)
		if (g_ascii_isdigit(*at))
			number = 10 * number + g_ascii_digit_value(*at);
	return number;
}

static void assert_pools_match_statistics(struct process *target)
{
	enum {
		LARGEST_BLOCK = 512,
		BLOCK_STEP = 16,
		ARENA_SIZE = 1 << 20
	};
	process_await_error(target, "free 20-sized PyTupleObjects");
	const struct heap *heap = ledger_analyse(target)->heap;
	/* The arenas are anonymous memory. A small chunk of malloc's is never a whole step. */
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
	assert_int_equal((arena_bytes + ARENA_SIZE / 2) / ARENA_SIZE,
			 statistic(target->err->str, "# arenas allocated current"));
}

TEST(pools_add_up_to_the_interpreters_own_statistics)
{
	assert_pools_match_statistics(start_known("statistics", NULL));
}

/* Python's bytes are taken to be all that no shared library, such as OpenSSL, holds for itself. */
static void assert_pythons_bytes_are_named(const struct process *target)
{
	const struct table *census = census_by(target, "evidence,root");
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

static void serve(struct process *application, const char *requests)
{
	process_write_line(application, requests);
	process_await_line(application, "served");
}

TEST(web_application_is_named_and_its_cache_is_the_top_suspect)
{
	struct process *application = start(DEBIAN_PYTHON, "web_app.py", NULL, NULL);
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
