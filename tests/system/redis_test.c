#include "tests/support/redis.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/ledger.h"
#include "tests/support/table.h"

/* Its tables of commands and settings have entries too. */
enum {
	OWN_ENTRIES = 2000
};

TEST(dict_entries_follow_the_keys_while_clients_are_served)
{
	const struct process *redis = redis_start(REDIS_BUILT, NULL);
	const char *folder = testing_scratch("run");
	struct process *daemon = process_start_heapcensus(
		ARGS("attach", redis->pid_text, "-i", "100ms", "--max-pause", "10", "-o", folder));
	process_await_error(daemon, "sample 1");

	/* It stops with a status of 1 at the first error or lost connection. */
	process_expect(
		redis_start_client("redis-benchmark", ARGS("-t", "set,get", "-n", "200000", "-r",
							   "100000000", "-P", "4", "-q")),
		0);
	process_signal(daemon, SIGINT);
	process_expect(daemon, 0);

	const struct table *samples = table_read(testing_format("%s/samples.csv", folder));
	for (size_t i = 0; i < samples->rows->len; i++)
		assert_string_equal(table_cell(samples, i, "status"), "ok");
	const struct table *history = table_read(testing_format("%s/history.csv", folder));
	uint64_t first = table_value(history, "dictEntry", "count"), last = first;
	assert_in_range(first, 1, OWN_ENTRIES);
	for (size_t i = 0; i < history->rows->len; i++) {
		if (g_str_equal(table_cell(history, i, "key"), "dictEntry")) {
			assert_true(table_number(history, i, "count") >= last);
			last = table_number(history, i, "count");
		}
	}
	assert_true(last > first);

	uint64_t keys = strtoull(redis_command("dbsize"), NULL, 10);
	const struct table *census = table_parse(
		process_expect(heapcensus("census", redis->pid_text, "--format", "csv"), 0)
			->out->str);
	assert_true(keys > 190000);
	assert_int_equal(table_value(census, "dictEntry", "count"), keys + first);
}

static uint64_t number_after(const char *text, const char *label)
{
	assert_contains(text, label);
	return strtoull(strstr(text, label) + strlen(label), NULL, 10);
}

TEST(debians_redis_on_jemalloc_adds_up_to_its_own_count)
{
	const struct process *redis = redis_start(REDIS_SHIPPED, NULL);
	assert_contains(redis_command("debug", "populate", "1000000"), "OK");
	uint64_t used = number_after(redis_command("info", "memory"), "used_memory:");
	uint64_t anonymous =
		number_after(testing_read_file(testing_format("/proc/%d/status", redis->pid)),
			     "RssAnon:") *
		1024;
	const struct analysis *analysis = ledger_analyse(redis);
	assert_null(notes_gravest(analysis->notes, NOTE_PARTIAL));
	assert_in_range(analysis->memory.allocated, used - used / 100, used + used / 100);
	assert_in_range(analysis->memory.unreachable, 0, used / 100);
	assert_in_range(analysis->memory.unexplained, 0, anonymous / 20);
}

static void assert_adds_up_with(const char *allocator)
{
	const struct process *redis = redis_start(REDIS_SHIPPED, ARGS(allocator));
	assert_contains(redis_command("debug", "populate", "1000000"), "OK");
	uint64_t used = number_after(redis_command("info", "memory"), "used_memory:");
	const struct analysis *analysis = ledger_analyse(redis);
	assert_null(notes_gravest(analysis->notes, NOTE_PARTIAL));
	const struct heap *heap = analysis->heap;
	uint64_t bytes = 0;
	for (object_id id = 0; id < heap->count; id++)
		if (g_str_equal(heap_reader_of(heap, id)->name, "mimalloc"))
			bytes += heap_size(heap, id);
	print_message("%.2f%% of used_memory\n", 100.0 * bytes / used);
	assert_in_range(bytes, used - used / 50, used + used / 50);
	assert_in_range(analysis->memory.unreachable, 0, used / 100);
	assert_string_equal(redis_command("shutdown"), "");
}

TEST(debians_redis_with_mimalloc_preloaded_adds_up_to_its_own_count)
{
	assert_adds_up_with(MIMALLOC_2);
	assert_adds_up_with(MIMALLOC);
}
