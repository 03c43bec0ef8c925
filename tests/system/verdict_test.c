/* Every resident byte has a row, and a run's verdict names the part that grows. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/cgroup.h"
#include "tests/support/run_folder.h"

enum {
	MIB = 1 << 20
};

static const char *swelling(void)
{
	return testing_built("tests/targets/swelling");
}

static uint64_t resident_in(const struct table *memory, const char *sample, const char *key)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < memory->rows->len; i++)
		if (g_str_equal(table_cell(memory, i, "sample"), sample) &&
		    (!key || g_str_equal(table_cell(memory, i, "key"), key)))
			sum += table_number(memory, i, "resident");
	return sum;
}

static struct process *record(const char *way)
{
	struct process *daemon = heapcensus("run", "-i", "off", PATIENTLY, "-o", run_folder(), "--",
					    swelling(), way);
	const struct table *samples = run_folder_table("samples.csv"),
			   *memory = run_folder_table("memory.csv");
	for (size_t i = 0; i < samples->rows->len; i++)
		assert_int_equal(resident_in(memory, table_cell(samples, i, "sample"), NULL),
				 table_number(samples, i, "rss"));
	return process_expect(daemon, 0);
}

/* The second and the eleventh sample are the first and the last round's. */
static void expect_growth(const char *way, const char *part, const char *key, const char *advice)
{
	struct process *daemon = record(way);
	const struct table *memory = run_folder_table("memory.csv");
	uint64_t all = resident_in(memory, "11", NULL) - resident_in(memory, "2", NULL);
	assert_in_range(resident_in(memory, "11", key) - resident_in(memory, "2", key),
			MAX(all / 10 * 9, MIB), all + MIB);
	assert_contains(run_folder_fact("memory_suspects"),
			testing_format("\"part\": \"%s\"", part));
	assert_contains(run_folder_fact("memory_suspects"), testing_format("\"key\": \"%s\"", key));
	const char *texts[] = {run_folder_fact("verdict"), daemon->err->str,
			       heapcensus("why", run_folder())->out->str};
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		assert_contains(texts[i], "RSS rose by ");
		assert_contains(texts[i], key);
		assert_contains(texts[i], advice);
		assert_null(strstr(texts[i], "No suspects"));
	}
}

TEST(shared_mappings_are_named_and_counted)
{
	expect_growth("memfd", "shared", "memfd:tile", "now 10 mappings");
}

TEST(anonymous_mappings_are_named_by_what_points_to_them)
{
	expect_growth("mapped", "unexplained", "anonymous under arenas", "no munmap");
}

TEST(a_large_variable_is_named)
{
	expect_growth("variable", "data", "swelling: spool", "what fills it");
}

TEST(pages_that_are_touched_in_one_object_are_its_growth)
{
	expect_growth("touched", "objects", "glibc: char[n]", "being filled");
}

TEST(threads_that_are_never_joined_are_counted)
{
	expect_growth("ended", "stacks", "stacks of ended threads", "never joined");
}

TEST(threads_that_never_end_are_counted)
{
	expect_growth("waiting", "stacks", "thread stacks", "now 161 threads");
}

TEST(a_program_that_only_fragments_is_told_so)
{
	expect_growth("fragments", "free", "glibc", "fragmentation");
	assert_string_equal(run_folder_fact("suspects"), "[]");
}

TEST(a_steady_program_gets_an_all_clear_but_not_at_once)
{
	record("none");
	assert_contains(run_folder_fact("verdict"), "No suspects: nothing grows");
	assert_contains(heapcensus("why", testing_format("%s@warm", run_folder()))->out->str,
			"too early to tell");
}

TEST(the_verdict_says_when_the_limit_will_be_reached)
{
	const char *const *command =
		cgroup_command(cgroup_create(NULL, 200), ARGS(swelling(), "variable"));
	process_expect(heapcensus("run", "-i", "off", PATIENTLY, "-o", run_folder(), "--",
				  command[0], command[1], command[2], command[3], command[4],
				  command[5]),
		       0);
	assert_contains(run_folder_fact("verdict"),
			"the memory limit of 200 MiB is reached in about");
}

TEST(a_gate_on_the_heap_warns_of_what_only_one_on_rss_catches)
{
	record("memfd");
	const char *warm = testing_format("%s@warm", run_folder()),
		   *done = testing_format("%s@done", run_folder());
	assert_contains(
		process_expect(heapcensus("diff", warm, done, "--fail-above", "64K"), 0)->err->str,
		"warning: memory outside the heap grew by 8.0");
	assert_contains(process_expect(heapcensus("diff", warm, done, "--fail-above-rss", "7M"), 3)
				->err->str,
			"shared: memfd:tile");
	process_expect(heapcensus("diff", warm, done, "--fail-above-rss", "9M"), 0);
	assert_contains(process_expect(heapcensus("diff", warm, done, "--match", "sesion",
						  "--fail-above", "1G"),
				       0)
				->err->str,
			"the filters leave no object");
	const char *released = testing_source("tests/fixtures/0.1.0.run");
	assert_refused(heapcensus("diff", released, done, "--fail-above-rss", "1M"), 1,
		       "memory.csv");
}

static struct process *gate_with_rows(const char *rows, const char *option)
{
	assert_true(g_file_set_contents(run_folder_file("memory.csv"), rows, -1, NULL));
	return heapcensus("diff", testing_format("%s@warm", run_folder()), run_folder(), option,
			  "7M");
}

static const char *replaced(const char *text, const char *pattern, const char *with)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
	g_autofree char *result = g_regex_replace_literal(regex, text, -1, 0, with, 0, NULL);
	return testing_format("%s", result);
}

TEST(a_memory_file_that_was_changed_passes_no_gate)
{
	record("memfd");
	const char *clean = testing_read_file(run_folder_file("memory.csv")),
		   *lossy = replaced(clean, ".*memfd:tile.*\n", "");
	assert_string_equal(
		gate_with_rows(replaced(clean, "\n$", ""), "--fail-above-rss")->err->str,
		process_expect(gate_with_rows(clean, "--fail-above-rss"), 3)->err->str);
	assert_refused(gate_with_rows(replaced(clean, ",files,", ",file,"), "--fail-above-rss"), 1,
		       "\"file\" is not a part");
	assert_contains(process_expect(gate_with_rows(lossy, "--fail-above-rss"), 4)->err->str,
			"rows were lost");
	assert_contains(process_expect(gate_with_rows(lossy, "--fail-above"), 0)->err->str,
			"memory outside the heap is not compared");
	assert_contains(heapcensus("export", run_folder(), "--format=html")->err->str,
			"rows were lost");
}

TEST(memory_has_the_kernels_sums_for_a_process_and_its_snapshot)
{
	struct process *target = process_start_target("swelling", ARGS("waiting"), NULL);
	const char *snapshot = testing_scratch("snapshot");
	process_expect(heapcensus("snapshot", target->pid_text, PATIENTLY, "-o", snapshot), 0);
	const char *sources[] = {target->pid_text, snapshot};
	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
		const struct table *rows = table_parse(
			process_expect(
				heapcensus("memory", sources[i], PATIENTLY, "--format", "csv"), 0)
				->out->str);
		const char *sums = testing_read_file(
			testing_format("/proc/%s/smaps_rollup", target->pid_text));
		uint64_t rss = strtoull(strstr(sums, "Rss:") + strlen("Rss:"), NULL, 10) * 1024;
		assert_in_range(table_sum(rows, "resident"), rss - MIB / 4, rss + MIB / 4);
		assert_int_equal(table_value(rows, "thread stacks", "count"), 161);
		assert_in_range(table_value(rows, "thread stacks", "pss"), 10 * MIB, 13 * MIB);
	}
}

TEST(a_runtime_that_cannot_be_read_is_named_with_its_own_tool)
{
	testing_need_program("node");
	struct process *target = process_start(
		ARGS("node", "-e",
		     "kept = Array.from({length: 1e6}, (_, n) => ({n})); console.log('ready'); process.stdin.resume()"),
		NULL);
	process_await_line(target, "ready");
	struct process *memory = process_expect(
		heapcensus("memory", target->pid_text, PATIENTLY, "--format", "csv"), 4);
	assert_in_range(table_value(table_parse(memory->out->str), "V8 heap", "resident"), 30 * MIB,
			300 * MIB);
	assert_contains(memory->err->str, "takeHeapSnapshot");
}
