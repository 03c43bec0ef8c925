#include <signal.h>

#include "tests/support/run_folder.h"

#define run(...) process_start_heapcensus(ARGS("run", PATIENTLY, "-o", run_folder(), __VA_ARGS__))

static const char *grower(void)
{
	return testing_built("tests/targets/grower");
}

static uint64_t parcels_at(const char *label)
{
	int row = table_find(run_folder_table("samples.csv"), "label", label);
	assert_true(row >= 0);
	return table_value(run_folder_table(testing_format("kept/%d/census.csv", row + 1)),
			   "parcel", "count");
}

static void check_streams_status_and_exit_sample(struct process *daemon)
{
	process_await_line(daemon, "ready");
	grower_do(daemon, "grow 23");
	process_write_line(daemon, "exit 42");
	process_expect(process_finish(daemon), 42);
	assert_string_equal(daemon->out->str, "ready\ndone\n");
	assert_int_equal(parcels_at("exit"), 123);
	assert_string_equal(run_folder_fact("ended.cause"), "\"target_exited\"");
	assert_string_equal(run_folder_fact("ended.exit_code"), "42");
}

TEST(the_command_keeps_its_streams_and_status_and_gets_an_exit_sample)
{
	check_streams_status_and_exit_sample(run("--", grower(), "grow 100"));
	assert_string_equal(run_folder_fact("target.stub"), "\"inside\"");
	assert_int_equal(table_find(run_folder_table("kept/1/census.csv"), "key", "parcel"), -1);
}

TEST(the_same_holds_from_outside)
{
	check_streams_status_and_exit_sample(run("--outside", grower(), "grow 100"));
	assert_string_equal(run_folder_fact("target.stub"), "\"outside\"");
}

TEST(the_same_holds_behind_a_wrapper_that_ends_in_exec)
{
	check_streams_status_and_exit_sample(run("sh", "-c", "exec \"$0\" 'grow 100'", grower()));
	assert_string_equal(run_folder_fact("target.name"), "\"grower\"");
}

TEST(labelled_samples_are_of_their_very_moment)
{
	process_expect(process_finish(run("-i", "off", grower(), "grow 1", "census one", "grow 1",
					  "census two", "shrink 1", "mark late")),
		       0);
	assert_int_equal(parcels_at("one"), 1);
	assert_int_equal(parcels_at("two"), 2);
	assert_int_equal(parcels_at("exit"), 1);
	assert_int_equal(table_find(run_folder_table("marks.csv"), "label", "late"), 0);
}

TEST(signals_reach_the_command)
{
	struct process *daemon = run(grower());
	process_await_line(daemon, "ready");
	process_signal(daemon, SIGTERM);
	process_await_error(daemon, "killed by signal 15");
	process_expect(process_finish(daemon), 128 + SIGTERM);
	assert_string_equal(run_folder_fact("ended.cause"), "\"target_killed\"");
	assert_string_equal(run_folder_fact("ended.signal"), "15");
}

TEST(after_the_count_the_command_runs_on)
{
	struct process *daemon = run("-n", "1", grower());
	process_await_error(daemon, "the command runs on");
	process_await_line(daemon, "ready");
	grower_do(daemon, "grow 1");
	process_write_line(daemon, "exit 9");
	process_expect(process_finish(daemon), 9);
	assert_int_equal(run_folder_table("samples.csv")->rows->len, 1);
	assert_string_equal(run_folder_fact("ended.exit_code"), "9");
}

TEST(failures_to_start_have_a_shells_statuses)
{
	assert_refused(process_finish(run("no-such-command")), 127, "no-such-command");
	assert_refused(process_finish(run(testing_source("LICENSE"))), 126, "LICENSE");
	assert_refused(process_finish(run("-i", "soon", grower())), 125, "--interval");
	assert_refused(process_finish(run("--http", "no:port", grower())), 125, "no:port");
	assert_false(g_file_test(run_folder(), G_FILE_TEST_EXISTS));
	testing_write_file(run_folder(), "");
	assert_refused(process_finish(run(grower())), 125, "--output");
}

TEST(a_launcher_is_pointed_out)
{
	struct process *daemon = run("sh", "-c", "\"$0\" 'grow 200000'; exit 3", grower());
	process_await_error(daemon, "the children of sh hold most of the memory");
	assert_contains(process_expect(process_finish(daemon), 3)->err->str,
			"heapcensus run --tree");
}
