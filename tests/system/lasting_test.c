/* What a run has to survive. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/run_folder.h"

static void stop(struct process *daemon, int status)
{
	process_signal(daemon, SIGTERM);
	process_expect(process_finish(daemon), status);
}

/* To the writer, a limit on the size of files is a full disk, and anyone may set one. */
static void limit_files(const struct process *daemon, rlim_t size)
{
	struct rlimit limit;
	assert_int_equal(prlimit(daemon->pid, RLIMIT_FSIZE, NULL, &limit), 0);
	limit.rlim_cur = MIN(size, limit.rlim_max);
	assert_int_equal(prlimit(daemon->pid, RLIMIT_FSIZE, &limit, NULL), 0);
}

/* Returns how many samples were skipped. */
static size_t check_whole_run(void)
{
	const struct table *samples = run_folder_table("samples.csv");
	const struct table *history = run_folder_table("history.csv");
	size_t skipped = 0;
	for (size_t i = 0; i < samples->rows->len; i++) {
		bool is_skipped = strcmp(table_cell(samples, i, "status"), "skipped") == 0;
		assert_int_equal(table_number(samples, i, "sample"), i + 1);
		assert_int_equal(table_find(history, "sample", table_cell(samples, i, "sample")) <
					 0,
				 is_skipped);
		skipped += is_skipped;
	}
	return skipped;
}

TEST(a_full_disk_costs_only_the_samples_of_that_time)
{
	struct process *target = process_start_target("grower", ARGS("grow 100"), NULL);
	struct process *daemon = process_start_heapcensus(
		ARGS("attach", PATIENTLY, target->pid_text, "-i5ms", "-o", run_folder()));
	process_await_error(daemon, "sample 2 ");
	/* There is room for a few more rows, and then for a part of one. */
	limit_files(daemon, strlen(testing_read_file(run_folder_file("samples.csv"))) + 333);
	process_await_error(daemon, "skipped: cannot write");
	run_folder_await_anew(daemon, "sample ");
	limit_files(daemon, RLIM_INFINITY);
	process_await_error(daemon, "written again");
	stop(daemon, 0);

	assert_true(check_whole_run() > 0);
	assert_contains(testing_read_file(run_folder_file("samples.csv")), "File too large");
}

TEST(a_run_that_ends_on_a_full_disk_fails_and_stays_readable)
{
	struct process *target = process_start_target("grower", ARGS("grow 100"), NULL);
	struct process *daemon = process_start_heapcensus(
		ARGS("attach", PATIENTLY, target->pid_text, "-i5ms", "-o", run_folder()));
	process_await_error(daemon, "sample 2 ");
	limit_files(daemon, 10);
	process_await_error(daemon, "skipped: cannot write");
	stop(daemon, 1);
	assert_int_equal(check_whole_run(), 0);
	assert_string_equal(run_folder_fact("ended"), "null");
	assert_int_equal(table_value(run_folder_table("census.csv"), "parcel", "count"), 100);
}

TEST(a_sigkill_at_any_moment_leaves_the_earlier_samples)
{
	struct process *target = process_start_target("grower", ARGS("grow 100"), NULL);
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	for (int round = 0; round < 8; round++) {
		const char *folder = testing_scratch(testing_format("%d", round));
		struct process *daemon = process_start_heapcensus(
			ARGS("attach", PATIENTLY, target->pid_text, "-i1ms", "-o", folder));
		process_await_error(daemon, "sample 2 ");
		g_usleep(g_rand_int_range(random, 0, 20000));
		process_signal(daemon, SIGKILL);
		process_finish(daemon);

		struct process *diff = heapcensus("diff", testing_format("%s@first", folder),
						  testing_format("%s@last", folder));
		assert_contains(process_expect(diff, 0)->out->str,
				"no change: 5.47 KiB in 100 objects");
		json_auto_t *description =
			json_load_file(testing_format("%s/run.json", folder), 0, NULL);
		assert_non_null(description);
		assert_contains(testing_read_file(testing_format("%s/index.html", folder)),
				"</html>");
	}
}

TEST(follow_picks_up_a_target_that_starts_again)
{
	const char *name = testing_format("follow-%d", getpid()), *program = testing_scratch(name);
	assert_int_equal(symlink(testing_built("tests/targets/grower"), program), 0);
	struct process *first = process_start(ARGS(program, "grow 11"), NULL);
	process_await_line(first, "ready");
	struct process *daemon = process_start_heapcensus(
		ARGS("attach", PATIENTLY, name, "--follow", "-i20ms", "-o", run_folder()));
	process_await_error(daemon, "in 11 objects");
	process_finish(first);
	process_await_error(daemon, "waiting for it to start again");
	struct process *second = process_start(ARGS(program, "grow 22"), NULL);
	process_await_error(daemon, "in 22 objects");
	stop(daemon, 0);
	assert_string_equal(run_folder_fact("target.pid"), second->pid_text);
	assert_int_equal(table_find(run_folder_table("marks.csv"), "label",
				    testing_format("restarted as pid %d", second->pid)),
			 1);
}

TEST(a_lost_link_leaves_a_gap_and_comes_back)
{
	const char *stub = testing_scratch("stub");
	const char *script = testing_format("#!/bin/sh\n[ ! -e \"$0.down\" ] || exit 1\n"
					    "echo $$ >\"$0.pid\"\nexec '%s' \"$@\"\n",
					    testing_built("heapcensus-stub"));
	testing_write_file(stub, script);
	assert_int_equal(chmod(stub, 0700), 0);
	struct process *target = process_start_target("grower", ARGS("grow 100"), NULL);
	struct process *daemon =
		process_start_heapcensus(ARGS("attach", PATIENTLY, target->pid_text, "--stub", stub,
					      "-i20ms", "-o", run_folder()));
	process_await_error(daemon, "sample 1 ");

	testing_write_file(testing_scratch("stub.down"), "");
	pid_t stub_pid = atoi(testing_read_file(testing_scratch("stub.pid")));
	assert_true(stub_pid > 0 && kill(stub_pid, SIGKILL) == 0);
	process_await_error(daemon, "trying to reconnect");
	process_await_error(daemon, "skipped");
	grower_do(target, "grow 1");
	assert_int_equal(unlink(testing_scratch("stub.down")), 0);
	process_await_error(daemon, "in 101 objects");
	stop(daemon, 0);
	assert_true(check_whole_run() > 0);
}

static uint64_t count_descriptors(pid_t pid)
{
	g_autoptr(GDir) folder = g_dir_open(testing_format("/proc/%d/fd", pid), 0, NULL);
	uint64_t count = 0;
	while (g_dir_read_name(folder))
		count++;
	return count;
}

/* The daemon is idle between the program's requests, so that it can be measured exactly. */
static void ask_for_samples(struct process *target, struct process *daemon, int first, int last)
{
	for (int sample = first; sample <= last; sample++) {
		grower_do(target, "census again");
		process_await_error(daemon, testing_format("sample %d ", sample));
	}
}

static uint64_t lost_objects_of(const struct process *process)
{
	struct process *census =
		heapcensus("census", PATIENTLY, process->pid_text, "--format", "csv");
	return table_sum(table_parse(process_expect(census, 0)->out->str), "unreachable_count");
}

/* tests/bench/soak.sh is the long form, which sees the page's memory of the run level off too. */
TEST(the_daemon_loses_no_memory_and_gains_no_descriptors)
{
	struct process *target = process_start_target("grower", ARGS("grow 100"),
						      process_preload(testing_scratch("stub")));
	struct process *daemon = process_start_heapcensus(
		ARGS("attach", PATIENTLY, target->pid_text, "-ioff", "-o", run_folder()));
	process_await_error(daemon, "sample 1 ");
	ask_for_samples(target, daemon, 2, 20);
	uint64_t lost = lost_objects_of(daemon), descriptors = count_descriptors(daemon->pid);
	ask_for_samples(target, daemon, 21, 100);
	assert_in_range(lost_objects_of(daemon), 0, lost + 10);
	assert_int_equal(count_descriptors(daemon->pid), descriptors);
}
