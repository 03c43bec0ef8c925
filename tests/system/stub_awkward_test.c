/* Targets that are hard to pause go on as if nothing had happened. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/table.h"
#include "tests/support/talker.h"

enum {
	NOBODY = 65534,
	MS = 1000 * 1000,
};

static void capture_often(struct talker *talker, int times)
{
	for (int i = 0; i < times; i++)
		talker_capture(talker, i % 4 == 3 ? METHOD(COPY) : METHOD(FORK));
	talker_settle(talker);
}

static void expect_copy_because(struct talker *talker, const char *words)
{
	const Wire__CaptureStart *start = talker_capture(talker, METHOD(AUTO))->start;
	assert_int_equal(start->method, METHOD(COPY));
	assert_int_equal(start->n_advice, 1);
	assert_contains(start->advice[0], words);
}

TEST_BOTH_STUBS(registers_locks_and_a_storm_of_signals_survive)
{
	struct subject witness = subject_start(kind, "witness", NULL);
	capture_often(talker_open(witness), 60);
	subject_finish(witness);
}

TEST_BOTH_STUBS(a_thousand_threads_are_all_recorded)
{
	struct subject puppet = puppet_start(kind, "threads 1000");
	const Wire__CaptureStart *start = talker_capture(talker_open(puppet), METHOD(FORK))->start;
	assert_int_equal(start->n_threads, 1001 + (kind == INSIDE));
	subject_finish(puppet);
}

TEST_BOTH_STUBS(threads_start_and_end_during_the_pause)
{
	struct subject puppet = puppet_start(kind, "churn_threads 3");
	capture_often(talker_open(puppet), 40);
	subject_ask(puppet, "laps");
	subject_finish(puppet);
}

TEST_BOTH_STUBS(blocked_signals_stay_blocked_and_pending)
{
	struct subject puppet = puppet_start(kind, "block_signals", "threads 2");
	process_signal(puppet.process, SIGTERM);
	capture_often(talker_open(puppet), 4);
	assert_int_equal(subject_figure(puppet.pid, "status", "ShdPnd:"), 4000); /* in hex */
	subject_finish(puppet);
}

TEST_BOTH_STUBS(its_own_children_are_all_that_it_hears_of)
{
	struct subject puppet = puppet_start(kind, NULL);
	struct talker *talker = talker_open(puppet);
	process_write_line(puppet.process, "raise_children 200");
	capture_often(talker, 30);
	assert_int_equal(subject_answer(puppet), 0);
	subject_finish(puppet);
}

TEST_BOTH_STUBS(waits_are_not_interrupted)
{
	struct subject puppet = puppet_start(kind, NULL);
	struct talker *talker = talker_open(puppet);
	const char *const calls[] = {"read", "poll", "ppoll", "epoll_wait", "sigwaitinfo"};
	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
		process_write_line(puppet.process, testing_format("wait_in %s", calls[i]));
		process_await_line(puppet.process, "waiting");
		AWAIT(subject_state(puppet.pid) == 'S');
		capture_often(talker, 4);
		if (g_str_equal(calls[i], "sigwaitinfo"))
			process_signal(puppet.process, SIGUSR1);
		assert_int_equal(subject_ask(puppet, ""), 0);
	}
	process_write_line(puppet.process, "sleep 150");
	process_await_line(puppet.process, "waiting");
	capture_often(talker, 4);
	assert_true(subject_answer(puppet) >= 150);
	subject_finish(puppet);
}

TEST_BOTH_STUBS(a_thread_that_is_too_late_for_the_pause_goes_on_waiting)
{
	struct subject puppet = puppet_start(kind, NULL);
	struct talker *talker = talker_open(puppet);
	Wire__Capture capture = talker_usual_capture(METHOD(FORK));
	capture.max_pause_ns = MS / 200;
	process_write_line(puppet.process, "wait_in epoll_wait");
	process_await_line(puppet.process, "waiting");
	for (int i = 0; i < 50; i++) {
		AWAIT(subject_state(puppet.pid) == 'S');
		talker_expect_refusal(talker, capture, CAUSE(SKIPPED), "raise --max-pause");
	}
	assert_int_equal(subject_ask(puppet, ""), 0);
	subject_finish(puppet);
}

static void expect_consistent_samples(struct subject puppet)
{
	const char *folder = testing_scratch("run");
	process_expect(heapcensus("attach", puppet.process->pid_text, "-n", "15", "-i", "1ms",
				  "--max-pause", "10", "-o", folder),
		       0);
	const struct table *samples = table_read(testing_format("%s/samples.csv", folder));
	assert_int_equal(samples->rows->len, 15);
	for (size_t row = 0; row < samples->rows->len; row++)
		assert_string_equal(table_cell(samples, row, "status"), "ok");
	subject_ask(puppet, "laps");
	subject_finish(puppet);
}

TEST_BOTH_STUBS(threads_inside_malloc_give_consistent_images)
{
	expect_consistent_samples(puppet_start(kind, "fill 3", "churn_malloc 2"));
}

TEST_BOTH_STUBS(a_thread_inside_dlopen_gives_consistent_images)
{
	expect_consistent_samples(puppet_start(kind, "fill 3", "churn_dlopen"));
}

/* Returns how many threads were flagged, after checking the flags against the registers. */
static int capture_with_plan(struct talker *talker, long start, long end, uint64_t ceiling)
{
	enum {
		PROGRAM_COUNTER = 16
	};
	Wire__Range range = WIRE__RANGE__INIT, *ranges[] = {&range};
	range.start = (uint64_t)start;
	range.end = (uint64_t)end;
	Wire__Plan plan = WIRE__PLAN__INIT;
	plan.n_unsafe_code = 1;
	plan.unsafe_code = ranges;
	Wire__Capture capture = talker_usual_capture(METHOD(FORK));
	capture.plan = &plan;
	capture.max_pause_ns = ceiling;
	struct picture *picture = talker_read_on(talker, talker_begin(talker, capture));
	assert_true(picture->is_whole);
	int flagged = 0;
	for (size_t i = 0; i < picture->start->n_threads; i++) {
		const Wire__Thread *thread = picture->start->threads[i];
		uint64_t at = thread->registers[PROGRAM_COUNTER];
		assert_int_equal(thread->in_unsafe_code, at >= range.start && at < range.end);
		flagged += thread->in_unsafe_code;
	}
	return flagged;
}

TEST_BOTH_STUBS(threads_are_led_out_of_unsafe_code)
{
	struct subject puppet = puppet_start(kind, NULL);
	long start = subject_ask(puppet, "spin 900"), end = subject_ask(puppet, "unsafe_end");
	struct talker *talker = talker_open(puppet);
	for (int i = 0; i < 20; i++)
		assert_int_equal(capture_with_plan(talker, start, end, 20000L * MS), 0);
}

TEST_BOTH_STUBS(a_thread_that_stays_in_unsafe_code_is_flagged)
{
	struct subject puppet = puppet_start(kind, NULL);
	long start = subject_ask(puppet, "spin -1"), end = subject_ask(puppet, "unsafe_end");
	assert_int_equal(capture_with_plan(talker_open(puppet), start, end, 600L * MS), 1);
	subject_finish(puppet);
}

TEST_BOTH_STUBS(a_stopped_target_is_left_stopped)
{
	struct subject puppet = puppet_start(kind, "fill 4", "threads 2");
	int status;
	process_signal(puppet.process, SIGSTOP);
	assert_int_equal(waitpid(puppet.pid, &status, WUNTRACED), puppet.pid);
	process_expect(census_patiently(puppet.process->pid_text), 0);
	AWAIT(subject_state(puppet.pid) == 'T');
	assert_int_equal(waitpid(puppet.pid, &status, WCONTINUED | WNOHANG), 0);
	process_signal(puppet.process, SIGCONT);
	subject_finish(puppet);
}

/* Of one capture. Returns NULL, or what went wrong. */
static void *read_to_the_end(void *talker)
{
	for (const Wire__Reply *reply; (reply = talker_receive(talker));) {
		if (reply->body_case == WIRE__REPLY__BODY_CAPTURE_END)
			return NULL;
		if (reply->body_case == WIRE__REPLY__BODY_FAILURE)
			return reply->failure->message;
	}
	return "the link closed";
}

TEST_BOTH_STUBS(job_control_works_amid_captures)
{
	struct subject puppet = puppet_start(kind, "fill 3", "churn_malloc 1");
	struct talker *talker = talker_open(puppet);
	for (int round = 0; round < 25; round++) {
		Wire__Capture capture = talker_usual_capture(METHOD(FORK));
		int status;
		talker_send(talker, FRAMES_REQUEST(CAPTURE, capture, &capture));
		g_usleep(round * 100UL);
		process_signal(puppet.process, SIGSTOP);
		assert_int_equal(waitpid(puppet.pid, &status, WUNTRACED), puppet.pid);
		assert_true(WIFSTOPPED(status));
		process_signal(puppet.process, SIGCONT);
		assert_string_equal(read_to_the_end(talker) ?: "whole", "whole");
		subject_ask(puppet, "laps");
	}
	talker_capture(talker, METHOD(FORK));
	subject_finish(puppet);
}

TEST_BOTH_STUBS(a_thread_in_uninterruptible_sleep_skips_the_sample)
{
	struct subject puppet = puppet_start(kind, NULL);
	struct talker *talker = talker_open(puppet);
	process_write_line(puppet.process, "sleep_deeply");
	process_await_line(puppet.process, "waiting");
	/* Its two lines may have come in either order. */
	process_write_line(puppet.process, "sleep 0");
	process_await_line(puppet.process, "waiting");
	subject_answer(puppet);
	Wire__Capture capture = talker_usual_capture(METHOD(FORK));
	capture.max_pause_ns = 100L * MS;
	for (int i = 0; i < 2; i++)
		talker_expect_refusal(talker, capture, CAUSE(SKIPPED), "uninterruptible sleep");
	assert_int_equal(subject_ask(puppet, "wake"), 0);
	talker_capture(talker, METHOD(FORK));
	subject_finish(puppet);
}

TEST_BOTH_STUBS(at_its_process_limit_it_is_copied_from_outside)
{
	struct subject puppet = puppet_start(kind, "fill 4", "limit_processes");
	if (geteuid() == 0)
		subject_ask(puppet, testing_format("become_user %d", NOBODY));
	struct process *census = process_expect(census_patiently(puppet.process->pid_text), 0);
	assert_contains(census->err->str, "limit of processes");
	subject_finish(puppet);
}

TEST(a_static_target_is_forked)
{
	struct subject puppet = subject_start(OUTSIDE, "puppet_static", NULL);
	long address = subject_ask(puppet, "fill 4");
	struct picture *picture = talker_capture(talker_open(puppet), METHOD(AUTO));
	assert_int_equal(picture->start->method, METHOD(FORK));
	assert_int_equal(picture->start->n_modules, 1);
	talker_assert_filled(picture, address, 4 * MIB);
	subject_finish(puppet);
}

TEST_BOTH_STUBS(a_process_outlives_its_main_thread_and_still_ends)
{
	struct subject puppet = puppet_start(kind, NULL);
	long address = subject_ask(puppet, "fill 4");
	subject_ask(puppet, "end_main_thread");
	struct talker *talker = talker_open(puppet);
	struct picture *picture = talker_capture(talker, METHOD(AUTO));
	assert_int_equal(picture->start->method, METHOD(FORK));
	talker_assert_filled(picture, address, 4 * MIB);
	talker_assert_filled(talker_capture(talker, METHOD(COPY)), address, 4 * MIB);
	process_expect(puppet.process, 0);
}

TEST(a_target_that_stays_on_a_coroutine_is_forked)
{
	struct subject puppet = puppet_start(OUTSIDE, "fill 4");
	subject_ask(puppet, "enter_coroutine");
	assert_int_equal(talker_capture(talker_open(puppet), METHOD(AUTO))->start->method,
			 METHOD(FORK));
	subject_finish(puppet);
}

TEST_BOTH_STUBS(a_fork_that_would_wait_for_the_target_is_not_made)
{
	struct subject puppet = puppet_start(kind, "fill 4");
	if (subject_ask(puppet, "userfault") < 0)
		testing_skip("userfaultfd is not available");
	expect_copy_because(talker_open(puppet), "userfaultfd");
	subject_finish(puppet);
}

TEST(a_new_pid_namespace_is_left_for_the_targets_own_child)
{
	struct subject puppet = puppet_start(OUTSIDE, "fill 4");
	if (subject_ask(puppet, "unshare_pids") < 0)
		testing_skip("making a PID namespace needs root");
	expect_copy_because(talker_open(puppet), "PID namespace");
	assert_int_equal(subject_ask(puppet, "fork"), 7);
}

TEST_BOTH_STUBS(several_daemons_take_turns)
{
	struct subject witness = subject_start(kind, "witness", NULL);
	struct subject from_outside = {witness.process, witness.pid, NULL};
	struct talker *talkers[] = {talker_open(witness), talker_open(witness),
				    talker_open(from_outside)};
	Wire__Capture capture = talker_usual_capture(METHOD(FORK));
	for (int round = 0; round < 10; round++) {
		GThread *readers[G_N_ELEMENTS(talkers)];
		for (size_t i = 0; i < G_N_ELEMENTS(talkers); i++) {
			talker_send(talkers[i], FRAMES_REQUEST(CAPTURE, capture, &capture));
			readers[i] = g_thread_new(NULL, read_to_the_end, talkers[i]);
		}
		const char *problem = NULL;
		for (size_t i = 0; i < G_N_ELEMENTS(talkers); i++)
			problem = g_thread_join(readers[i]) ?: problem;
		if (problem)
			testing_fail("%s", problem);
	}
	subject_finish(witness);
}
