#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/run_folder.h"

#define CENSUS_COLUMNS "key,total,count,max,avg,unreachable_total,unreachable_count,items,guessed\n"

#define attach(target, ...)                                                                        \
	process_start_heapcensus(                                                                  \
		ARGS("attach", PATIENTLY, (target)->pid_text, "-o", run_folder(), __VA_ARGS__))

static struct process *start_grower(void)
{
	return process_start_target("grower", ARGS("grow 1000"), NULL);
}

static void assert_starts(const char *name, const char *header)
{
	assert_memory_equal(testing_read_file(run_folder_file(name)), header, strlen(header));
}

static uint64_t total_of_sample(const struct table *history, uint64_t sample)
{
	uint64_t total = 0;
	for (size_t i = 0; i < history->rows->len; i++)
		if (table_number(history, i, "sample") == sample)
			total += table_number(history, i, "total");
	return total;
}

TEST(the_folder_has_every_file_with_its_columns)
{
	struct process *target = start_grower();
	struct process *daemon = process_expect(
		process_finish(attach(target, "-i", "20ms", "-n", "3", "--by", "type,evidence")),
		0);
	assert_starts("census.csv", CENSUS_COLUMNS "parcel,56000,1000,56,56,0,0,0,0\n");
	assert_starts("census2.csv", CENSUS_COLUMNS "parcel[parcel],55944,999,56,56,0,0,0,0\n");
	assert_starts("census-type-evidence.csv", CENSUS_COLUMNS "parcel | ");
	assert_starts("kept/1/census.csv", CENSUS_COLUMNS "parcel,");
	assert_starts("history.csv", "sample,seconds," CENSUS_COLUMNS "1,0.");
	assert_starts("history2.csv", "sample,seconds," CENSUS_COLUMNS);
	assert_starts("history-type-evidence.csv", "sample,seconds," CENSUS_COLUMNS);
	assert_starts("marks.csv", "seconds,label\n");
	assert_starts(
		"samples.csv",
		"sample,time,seconds,label,status,reason,method,pause_ms,census_ms,objects,allocated,"
		"unreachable,not_resident,allocator_free,allocator_overhead,unexplained,other,rss");
	assert_contains(testing_read_file(run_folder_file("index.html")), "<script");
	assert_false(g_file_test(run_folder_file("kept/2"), G_FILE_TEST_EXISTS));

	assert_int_equal(run_folder_table("samples.csv")->rows->len, 3);
	assert_string_equal(run_folder_fact("format_version"), "1");
	assert_string_equal(run_folder_fact("target.pid"), target->pid_text);
	assert_string_equal(run_folder_fact("options.interval"), "0.02");
	assert_string_equal(run_folder_fact("ended.cause"), "\"count\"");
	assert_contains(run_folder_fact("modules"), "libc.so");
	assert_contains(daemon->out->str, "1,000");
	assert_null(strchr(daemon->err->str, '\033'));
	assert_string_equal(
		heapcensus("census", PATIENTLY, target->pid_text, "--format", "csv")->out->str,
		testing_read_file(run_folder_file("census.csv")));
}

TEST(the_history_follows_the_heap_and_adds_up)
{
	struct process *target = start_grower();
	struct process *daemon = attach(target, "-i", "20ms", "--top", "1");
	process_await_error(daemon, "sample 1 ");
	grower_do(target, "grow 500");
	process_await_error(daemon, "in 1,500 objects");
	process_signal(daemon, SIGINT);
	process_expect(process_finish(daemon), 0);

	assert_string_equal(run_folder_fact("ended.cause"), "\"interrupted\"");
	const struct table *samples = run_folder_table("samples.csv");
	const struct table *history = run_folder_table("history2.csv");
	assert_true(table_find(history, "key", "(other)") >= 0);
	for (size_t i = 0; i < samples->rows->len; i++)
		assert_int_equal(total_of_sample(history, i + 1),
				 table_number(samples, i, "allocated"));
	assert_int_equal(total_of_sample(history, 1), 56000);
	assert_int_equal(total_of_sample(history, samples->rows->len), 84000);
}

TEST(the_targets_end_is_the_runs)
{
	struct process *target = start_grower();
	struct process *daemon = attach(target, "-i", "off");
	process_await_error(daemon, "sample 1 ");
	process_write_line(target, "exit 7");
	process_expect(process_finish(daemon), 0);
	assert_string_equal(run_folder_fact("ended.cause"), "\"target_exited\"");
	assert_string_equal(run_folder_fact("ended.exit_code"), "7");
	assert_int_equal(run_folder_table("samples.csv")->rows->len, 1);
}

TEST(sigterm_and_the_duration_finish_the_files)
{
	struct process *target = start_grower();
	struct process *daemon = attach(target, "-i", "1h");
	process_await_error(daemon, "sample 1 ");
	assert_string_equal(run_folder_fact("ended"), "null");
	process_signal(daemon, SIGTERM);
	process_expect(process_finish(daemon), 0);
	assert_string_equal(run_folder_fact("ended.cause"), "\"interrupted\"");

	daemon = heapcensus("attach", PATIENTLY, target->pid_text, "--duration", "50ms", "-o",
			    testing_scratch("at-%t"));
	assert_contains(process_expect(daemon, 0)->err->str, "--duration was reached");
	assert_contains(daemon->err->str, "/at-2");
}

TEST(the_default_folder_has_a_safe_name)
{
	const char *odd = testing_scratch("a b*\033");
	assert_int_equal(symlink(testing_built("tests/targets/grower"), odd), 0);
	struct process *target = process_start(ARGS(odd), NULL);
	process_await_line(target, "ready");
	struct process *daemon =
		process_start(ARGS("env", "-C", testing_scratch("."), testing_built("heapcensus"),
				   "attach", PATIENTLY, "-n1", target->pid_text),
			      NULL);
	process_expect(process_finish(daemon), 0);
	assert_contains(daemon->err->str, testing_format("in heapcensus-a_b__-%d-2", target->pid));
	assert_null(strchr(daemon->out->str, '\033'));
}

TEST(a_skipped_sample_has_its_reason_and_rss)
{
	struct process *target = process_start_target("grower", ARGS("grow 200000"), NULL);
	process_expect(
		process_finish(attach(target, "-n2", "-i1ms", "--pause=copy", "--max-pause=1us")),
		4);
	const struct table *samples = run_folder_table("samples.csv");
	assert_string_equal(table_cell(samples, 1, "status"), "skipped");
	assert_contains(table_cell(samples, 1, "reason"), "--max-pause");
	assert_string_equal(table_cell(samples, 1, "allocated"), "");
	assert_true(table_number(samples, 1, "rss") > 200000 * 56);
}

TEST(a_size_above_which_samples_will_stop_is_said_once_at_the_start)
{
	struct process *daemon = process_expect(
		process_finish(attach(start_grower(), "-n3", "-i1ms", "--pause=copy")), 0);
	const char *said = strstr(daemon->err->str, "samples will stop above");
	assert_non_null(said);
	assert_contains(said, "sample 1 ");
	assert_null(strstr(said + 1, "samples will stop above"));
}

TEST(an_overrun_delays_the_next_sample_and_is_said_once)
{
	struct process *target = process_start_target("grower", ARGS("grow 200000"), NULL);
	struct process *daemon = process_expect(process_finish(attach(target, "-n4", "-i1ms")), 0);
	const char *said = strstr(daemon->err->str, "longer than the interval");
	assert_non_null(said);
	assert_null(strstr(said + 1, "longer than the interval"));
	const struct table *samples = run_folder_table("samples.csv");
	for (size_t i = 1; i < 4; i++)
		assert_true(atof(table_cell(samples, i, "seconds")) >
			    atof(table_cell(samples, i - 1, "seconds")));
}

TEST(the_program_labels_samples_and_marks_the_timeline)
{
	const char *socket = testing_scratch("stub");
	struct process *target = process_start_target("grower", NULL, process_preload(socket));
	struct process *daemon = attach(target, "-i", "off");
	process_await_error(daemon, "sample 1 ");
	grower_do(target, "grow 10");
	grower_do(target, "mark =load, \"phase\"");
	grower_do(target, "census ../ten");
	grower_do(target, "grow 10");
	process_await_error(daemon, "sample 2 ");
	process_finish(target);
	process_expect(process_finish(daemon), 0);

	const struct table *samples = run_folder_table("samples.csv");
	const struct table *marks = run_folder_table("marks.csv");
	assert_string_equal(table_cell(samples, 1, "label"), "../ten");
	assert_int_equal(table_value(run_folder_table("kept/2/census.csv"), "parcel", "count"), 10);
	assert_string_equal(table_cell(marks, 0, "label"), "'=load, \"phase\"");
	double mark = atof(table_cell(marks, 0, "seconds"));
	assert_true(mark >= atof(table_cell(samples, 0, "seconds")));
	assert_true(mark <= atof(table_cell(samples, 1, "seconds")));
}

TEST(census_prints_json_and_says_when_it_is_partial)
{
	struct process *target = start_grower();
	const char *text =
		heapcensus("census", PATIENTLY, target->pid_text, "--format", "json")->out->str;
	json_auto_t *result = json_loads(text, 0, NULL);
	const char *status, *key;
	int total;
	assert_int_equal(json_unpack(result, "{s{ss} s[{ss si}]}", "sample", "status", &status,
				     "rows", "key", &key, "total", &total),
			 0);
	assert_string_equal(status, "ok");
	assert_string_equal(key, "parcel");
	assert_int_equal(total, 56000);

	grower_do(target, "damage");
	struct process *census =
		process_expect(heapcensus("census", PATIENTLY, target->pid_text), 4);
	assert_contains(census->out->str, "(partial)");
	assert_contains(census->err->str, "partial: ");
}
