/* A service of many processes: a tree or a cgroup, here or through --via. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/cgroup.h"
#include "tests/support/run_folder.h"

enum {
	MIB = 1 << 20,
	OWN_OBJECTS = 5000,
	LEAKED_OBJECTS = 500,
};

#define LEAK_PATH "finished_jobs → job.next (repeated) → job"

static const char *ask(struct process *master, const char *line)
{
	process_write_line(master, line);
	return process_read_line(master);
}

static struct process *start_workers(const char *count)
{
	return process_start_target("workers", ARGS(count), NULL);
}

static struct process *run_workers(const char *count)
{
	struct process *daemon = process_start_heapcensus(
		ARGS("run", "--tree", "-i", "off", PATIENTLY, "-o", run_folder(), "--",
		     testing_built("tests/targets/workers"), count));
	process_await_line(daemon, "ready");
	return daemon;
}

/* The master goes on once it has been captured, and the workers' turn is still to come then. */
static void take_sample(struct process *daemon)
{
	ask(daemon, "census");
	run_folder_await_anew(daemon, "PSS ");
}

static const struct table *csv_of(struct process *command)
{
	return table_parse(process_expect(command, 0)->out->str);
}

TEST(a_tree_is_the_sum_of_its_processes_here_and_through_via)
{
	struct process *master = start_workers("3");
	const char *leaker = ask(master, "leak 1");
	const char *ways[] = {"--outside", "--via=env"};
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
		const struct table *census = csv_of(heapcensus("census", "--tree", master->pid_text,
							       ways[i], PATIENTLY, "--format=csv"));
		assert_int_equal(table_value(census, "job", "count"),
				 3 * OWN_OBJECTS + LEAKED_OBJECTS);
	}
	const struct table *census =
		csv_of(heapcensus("census", "--tree", master->pid_text, "--by=process,type",
				  PATIENTLY, "--format=csv"));
	assert_int_equal(table_value(census, testing_format("workers[%s] | job", leaker), "count"),
			 OWN_OBJECTS + LEAKED_OBJECTS);
	const struct table *paths = csv_of(
		heapcensus("why", "--tree", master->pid_text, "job", PATIENTLY, "--format=csv"));
	assert_int_equal(table_number(paths, 0, "count"), 3 * OWN_OBJECTS);
	assert_string_equal(table_cell(paths, 1, "path"), LEAK_PATH);
}

TEST(pages_that_workers_share_count_once)
{
	struct process *master = start_workers("4");
	const struct table *rows =
		csv_of(heapcensus("memory", "--tree", master->pid_text, PATIENTLY, "--format=csv"));
	assert_int_equal(table_value(rows, "shared anonymous", "resident"), 4 * 16 * MIB);
	assert_int_equal(table_value(rows, "shared anonymous", "pss"), 16 * MIB);
}

TEST(a_master_alone_is_told_of_its_children_and_gets_no_all_clear)
{
	struct process *master = start_workers("3");
	assert_contains(
		process_expect(heapcensus("census", master->pid_text, PATIENTLY, "--via=env"), 0)
			->err->str,
		testing_format("heapcensus census --tree %s --via 'env'", master->pid_text));
	struct process *daemon = heapcensus("attach", master->pid_text, "-n6", "-i1ms", PATIENTLY,
					    "-o", run_folder());
	assert_contains(daemon->err->str,
			testing_format("heapcensus attach --tree %s", master->pid_text));
	assert_contains(run_folder_fact("verdict"), "use --tree");
	assert_null(strstr(daemon->out->str, "No suspects"));
}

TEST(the_one_worker_that_leaks_is_named_even_once_it_is_recycled)
{
	struct process *daemon = run_workers("3");
	const char *leaker = NULL;
	for (int round = 0; round < 7; round++) {
		leaker = ask(daemon, "leak 1");
		ask(daemon, "recycle 2");
		take_sample(daemon);
	}
	ask(daemon, "recycle 1");
	take_sample(daemon);
	process_expect(process_finish(daemon), 0);
	assert_contains(
		run_folder_fact("verdict"),
		testing_format("in workers[%s], which has ended; look at what holds it: ", leaker));
	assert_contains(daemon->err->str, LEAK_PATH);
	assert_contains(daemon->err->str, "1 key has grown");

	const struct table *samples = run_folder_table("samples.csv"),
			   *processes = run_folder_table("processes.csv");
	assert_int_equal(table_number(samples, 1, "processes"), 4);
	assert_int_equal(table_sum(run_folder_table("memory.csv"), "resident"),
			 table_sum(samples, "rss"));
	assert_int_equal(table_sum(processes, "pss"), table_sum(samples, "pss"));
}

TEST(workers_that_all_leak_are_said_to_do_so_alike)
{
	struct process *daemon = run_workers("2");
	for (int round = 0; round < 6; round++) {
		ask(daemon, "leak 0");
		ask(daemon, "leak 1");
		take_sample(daemon);
	}
	process_expect(process_finish(daemon), 0);
	assert_contains(run_folder_fact("verdict"), "in all 2 processes alike");
}

TEST(a_name_with_a_line_break_stays_in_its_sentence)
{
	struct process *daemon = run_workers("1");
	const char *leaker = ask(daemon, "odd 1");
	for (int round = 0; round < 6; round++) {
		ask(daemon, "leak 1");
		take_sample(daemon);
	}
	process_expect(process_finish(daemon), 0);
	assert_contains(heapcensus("why", run_folder())->out->str,
			testing_format("x\\x0aNo suspects[%s]", leaker));
}

TEST(workers_that_leak_alike_do_not_get_each_others_names)
{
	struct process *daemon = run_workers("1");
	const char *odd = ask(daemon, "odd 1");
	for (int round = 0; round < 6; round++) {
		ask(daemon, "leak 0");
		ask(daemon, "leak 1");
		take_sample(daemon);
	}
	process_expect(process_finish(daemon), 0);
	assert_contains(run_folder_fact("verdict"), testing_format("pid %s", odd));
}

TEST(workers_that_pile_up_are_a_suspect_though_none_grows)
{
	struct process *daemon = run_workers("1");
	for (int round = 1; round < 7; round++) {
		ask(daemon, testing_format("start %d", round));
		take_sample(daemon);
	}
	process_expect(process_finish(daemon), 0);
	assert_contains(run_folder_fact("verdict"), "Suspect: the number of processes grows");
}

TEST(a_run_whose_last_samples_were_skipped_gets_no_all_clear)
{
	const char *service = cgroup_create(NULL, 0);
	struct process *master = process_start(
		cgroup_command(service, ARGS(testing_built("tests/targets/workers"), "0")), NULL);
	process_await_line(master, "ready");
	struct process *daemon = process_start_heapcensus(
		ARGS("attach", service, "-i50ms", PATIENTLY, "-o", run_folder()));
	process_await_error(daemon, "sample 8 ");
	process_finish(master);
	process_await_error(daemon, "the cgroup has no process");
	assert_true(daemon->pid > 0);
	kill(daemon->pid, SIGINT);
	process_finish(daemon);
	assert_contains(run_folder_fact("verdict"), "Nothing is known after");
	assert_null(strstr(run_folder_fact("verdict"), "No suspects"));
}

TEST(workers_that_are_recycled_fake_no_leak)
{
	struct process *daemon = run_workers("3");
	for (int round = 0; round < 12; round++) {
		if (round % 6 == 5)
			ask(daemon, "recycle 0");
		take_sample(daemon);
	}
	process_expect(process_finish(daemon), 0);
	assert_string_equal(run_folder_fact("suspects"), "[]");
	assert_contains(run_folder_fact("verdict"), "No suspects");
}

TEST(a_thousand_short_lives_harm_nothing_and_stop_nothing)
{
	struct process *master = start_workers("1");
	struct process *daemon = process_start_heapcensus(
		ARGS("attach", "--tree", master->pid_text, "-i1ms", PATIENTLY, "-o", run_folder()));
	process_await_error(daemon, "sample 1 ");
	process_write_line(master, "flurry 1000");
	process_await_line(master, "calm");
	assert_true(atoi(ask(master, "leak 0")) > 0);
	process_expect(process_finish(master), 0);
	process_expect(process_finish(daemon), 0);
	const struct table *samples = run_folder_table("samples.csv");
	for (size_t i = 0; i + 2 < samples->rows->len; i++)
		assert_in_range(table_number(samples, i, "objects"), OWN_OBJECTS, 2 * OWN_OBJECTS);
}

TEST(a_process_that_becomes_a_daemon_is_followed)
{
	struct process *master = start_workers("1");
	struct process *daemon = process_start_heapcensus(ARGS(
		"attach", "--tree", master->pid_text, "-i50ms", PATIENTLY, "-o", run_folder()));
	process_await_error(daemon, "sample 1 ");
	const char *successor = ask(master, "leave");
	for (int i = 0; i < 3; i++)
		run_folder_await_anew(daemon, "PSS ");
	assert_true(table_find(run_folder_table("processes.csv"), "pid", successor) >= 0);
	process_finish(master);
	process_expect(process_finish(daemon), 0);
	assert_contains(run_folder_fact("ended.cause"), "target_");
}

TEST(a_cgroup_has_its_processes_and_those_of_the_cgroups_below_it)
{
	const char *service = cgroup_create(NULL, 0);
	for (int i = 0; i < 2; i++)
		process_await_line(
			process_start(
				cgroup_command(cgroup_create(service, 0),
					       ARGS(testing_built("tests/targets/workers"), "2")),
				NULL),
			"ready");
	assert_int_equal(
		table_value(csv_of(heapcensus("census", service, PATIENTLY, "--format=csv")), "job",
			    "count"),
		4 * OWN_OBJECTS);
	assert_refused(heapcensus("census", "/no/such/cgroup", "--via=env"), 1,
		       "give a cgroup's folder");
}

TEST(one_that_cannot_be_read_is_named_and_the_rest_go_on)
{
	testing_need_program("gdb");
	struct process *master = start_workers("2");
	const char *traced = ask(master, "leak 0");
	struct process *gdb = process_start(
		ARGS("gdb", "-q", "-nx", "--readnever", "-p", traced, "-ex", "echo \\nready\\n"),
		NULL);
	process_await_line(gdb, "ready");
	if (strstr(gdb->err->str, "ptrace"))
		testing_skip("gdb may not trace the worker");
	struct process *census = process_expect(
		heapcensus("census", "--tree", master->pid_text, PATIENTLY, "--format=csv"), 4);
	assert_contains(census->err->str, testing_format("workers[%s] is left out", traced));
	assert_int_equal(table_value(table_parse(census->out->str), "job", "count"), OWN_OBJECTS);
}
