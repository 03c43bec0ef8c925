/* When a Haskell program is stopped, and what that does to it. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/haskell.h"

static uint64_t major_collections(struct process *zoo)
{
	return strtoull(haskell_ask(zoo, "majors"), NULL, 10);
}

static void assert_unharmed(struct process *zoo)
{
	assert_contains(process_expect(process_finish(zoo), 0)->out->str, "sound");
}

static void assert_all_succeed(const char *const *environment, const char *stub)
{
	const char *count = g_getenv("HEAPCENSUS_CENSUSES") ?: "8";
	const char *run = testing_scratch("run");
	struct process *zoo =
		haskell_start(ARGS(haskell_program("zoo-threaded"), "+RTS", "-N3"), environment);
	haskell_ask(zoo, "churn 3");
	uint64_t majors = major_collections(zoo);
	struct process *attach = process_start_heapcensus(ARGS(
		"attach", zoo->pid_text, "-n", count, "-i", "1ms", "--max-pause", "10", "-o", run));
	/* Each sample prints a line, so no wait is longer than one of them. */
	for (long i = 1; i < strtol(count, NULL, 10); i += 10)
		process_await_error(attach, testing_format("sample %ld ", i));
	process_expect(process_finish(attach), 0);

	const struct table *samples = table_read(testing_format("%s/samples.csv", run));
	assert_int_equal(samples->rows->len, strtol(count, NULL, 10));
	for (size_t i = 0; i < samples->rows->len; i++)
		assert_string_equal(table_cell(samples, i, "status"), "ok");
	const struct table *history = table_read(testing_format("%s/history.csv", run));
	size_t exact = 0;
	for (size_t i = 0; i < history->rows->len; i++)
		exact += g_str_equal(table_cell(history, i, "key"), "main:Main:Entry") &&
			 table_number(history, i, "count") == 100000;
	assert_int_equal(exact, samples->rows->len);
	haskell_assert_zoo(table_read(testing_format("%s/census.csv", run)));
	assert_contains(testing_read_file(testing_format("%s/run.json", run)), stub);
	assert_true(major_collections(zoo) >= majors + samples->rows->len);
	assert_unharmed(zoo);
}

TEST(censuses_in_a_row_leave_a_busy_program_s_result_unchanged)
{
	assert_all_succeed(NULL, "\"outside\"");
}

TEST(the_inside_stub_waits_for_a_collection_too)
{
	assert_all_succeed(process_preload(testing_scratch("stub")), "\"inside\"");
}

TEST(a_program_that_sleeps_is_spared_a_collection)
{
	const char *const *names = ARGS("zoo", "zoo-threaded");
	for (; *names; names++) {
		struct process *zoo =
			haskell_start(ARGS(haskell_program(*names), "+RTS", "-I0"), NULL);
		uint64_t majors = major_collections(zoo);
		haskell_assert_zoo(haskell_census(zoo->pid_text, "type"));
		/* Had one been asked for, it would come with the next allocation. */
		for (int i = 0; i < 20; i++)
			haskell_ask(zoo, "litter");
		assert_int_equal(major_collections(zoo), majors);
	}
}

TEST(a_busy_program_may_be_spared_a_major_collection_too)
{
	/* With this, no major collection comes by itself. */
	struct process *zoo = haskell_start(ARGS(haskell_program("zoo"), "+RTS", "-F100"), NULL);
	haskell_ask(zoo, "churn 1");
	uint64_t majors = major_collections(zoo);
	struct process *census = heapcensus("census", zoo->pid_text, "--no-major-gc", "--format",
					    "csv", "--max-pause", "10");
	haskell_assert_zoo(table_parse(process_expect(census, 0)->out->str));
	assert_int_equal(major_collections(zoo), majors);
	haskell_assert_zoo(haskell_census(zoo->pid_text, "type"));
	assert_int_equal(major_collections(zoo), majors + 1);
}

TEST(a_thread_in_an_unsafe_call_makes_the_census_partial)
{
	struct process *zoo = haskell_start(ARGS(haskell_program("zoo")), NULL);
	haskell_ask(zoo, "nap");
	struct process *census =
		heapcensus("census", zoo->pid_text, "--format", "csv", "--max-pause", "10");
	assert_contains(process_expect(census, 4)->err->str, "unsafe foreign call");
	haskell_assert_zoo(table_parse(census->out->str));
}

static pid_t tracer_of(const struct process *process)
{
	g_autofree char *status = NULL;
	assert_true(g_file_get_contents(testing_format("/proc/%d/status", process->pid), &status,
					NULL, NULL));
	return strtol(strstr(status, "TracerPid:") + strlen("TracerPid:"), NULL, 10);
}

TEST(a_stub_that_is_killed_while_it_waits_does_no_harm)
{
	struct process *zoo =
		haskell_start(ARGS(haskell_program("zoo-threaded"), "+RTS", "-N2"), NULL);
	haskell_ask(zoo, "churn 2");
	long rounds = strtol(g_getenv("HEAPCENSUS_CENSUSES") ?: "40", NULL, 10) / 5;
	for (long round = 0; round < rounds; round++) {
		struct process *attach = process_start_heapcensus(
			ARGS("attach", zoo->pid_text, "-i", "1ms", "-o",
			     testing_scratch(testing_format("run%ld", round))));
		pid_t stub;
		for (gint64 deadline = g_get_monotonic_time() + 60 * G_USEC_PER_SEC;
		     (stub = tracer_of(zoo)) <= 0; g_usleep(200))
			assert_true(g_get_monotonic_time() < deadline);
		/* Each round cuts the wait at another point. */
		g_usleep(round % 16 * 1000);
		kill(stub, SIGKILL);
		process_signal(attach, SIGTERM);
		process_finish(attach);
	}
	haskell_assert_zoo(haskell_census(zoo->pid_text, "type"));
	assert_unharmed(zoo);
}

static void assert_exit_sample(const char *name, const char *stub_option)
{
	const char *run = testing_scratch(name);
	struct process *daemon =
		heapcensus("run", "-i", "off", "-o", run, stub_option, "--", haskell_program(name));
	assert_contains(process_expect(daemon, 0)->out->str, "sound");
	const struct table *samples = table_read(testing_format("%s/samples.csv", run));
	for (size_t i = 0; i < samples->rows->len; i++) {
		assert_string_equal(table_cell(samples, i, "reason"), "");
		assert_string_equal(table_cell(samples, i, "status"), "ok");
	}
	assert_string_equal(table_cell(samples, samples->rows->len - 1, "label"), "exit");
	/* What main() held has gone with it. */
	const struct table *census = table_read(testing_format("%s/census.csv", run));
	assert_int_equal(table_value(census, "main:Main:InStablePtr", "count"), 1006);
	assert_int_equal(table_find(census, "key", "main:Main:Entry"), -1);
}

TEST(the_exit_sample_has_what_outlives_main)
{
	assert_exit_sample("zoo", "--max-pause=10");
	assert_exit_sample("zoo-threaded", "--outside");
}
