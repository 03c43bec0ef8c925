/* The pause's ceiling, the memory's, and seccomp. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/support/cgroup.h"
#include "tests/support/table.h"
#include "tests/support/talker.h"

static Wire__Capture with_ceiling(Wire__Method method, uint64_t microseconds)
{
	Wire__Capture capture = talker_usual_capture(method);
	capture.max_pause_ns = microseconds * 1000;
	return capture;
}

TEST_BOTH_STUBS(a_pause_that_would_be_too_long_is_skipped)
{
	struct subject puppet = puppet_start(kind, "fill 64");
	struct talker *talker = talker_open(puppet);
	talker_expect_refusal(talker, with_ceiling(METHOD(COPY), 2000), CAUSE(SKIPPED),
			      "copying 64 MiB");
	talker_expect_refusal(talker, with_ceiling(METHOD(FORK), 100), CAUSE(SKIPPED),
			      "a fork would pause");
	talker_capture(talker, METHOD(AUTO));
	subject_finish(puppet);
}

TEST_BOTH_STUBS(a_pause_that_turns_out_too_long_is_given_up)
{
	struct subject puppet = puppet_start(kind, "threads 500");
	struct talker *talker = talker_open(puppet);
	talker_expect_refusal(talker, with_ceiling(METHOD(FORK), 300), CAUSE(SKIPPED),
			      "did not all stop");
	talker_capture(talker, METHOD(AUTO));
	subject_finish(puppet);
}

TEST(a_skipped_sample_is_recorded_with_its_way_out)
{
	struct subject puppet = puppet_start(OUTSIDE, "fill 64");
	const char *folder = testing_scratch("run");
	process_expect(heapcensus("attach", puppet.process->pid_text, "-n", "1", "--pause", "copy",
				  "--max-pause", "2ms", "-o", folder),
		       4);
	const struct table *samples = table_read(testing_format("%s/samples.csv", folder));
	assert_string_equal(table_cell(samples, 0, "status"), "skipped");
	assert_contains(table_cell(samples, 0, "reason"), "raise --max-pause");
}

static struct subject start_filtered(enum stub_kind kind, long fatal_call)
{
	return puppet_start(kind, "fill 4", testing_format("die_on %ld", fatal_call));
}

static const char *census_of(struct subject puppet, const char *pause)
{
	struct process *census =
		process_expect(census_patiently(puppet.process->pid_text, "--pause", pause), 0);
	return testing_format("%s%s", census->out->str, census->err->str);
}

TEST_BOTH_STUBS(a_filter_that_kills_for_a_call_of_ours_is_never_tripped)
{
	const long calls[] = {SYS_clone, SYS_wait4, SYS_rt_sigreturn};
	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
		struct subject puppet = start_filtered(kind, calls[i]);
		const char *said = census_of(puppet, "auto");
		assert_contains(said, "(copy)");
		assert_contains(said, "seccomp filter");
		subject_finish(puppet);
	}
}

TEST_BOTH_STUBS(a_filter_that_is_read_to_allow_it_gets_the_fork)
{
	subject_need_root();
	if (subject_figure(getpid(), "status", "Seccomp:"))
		testing_skip("a process under a filter cannot read filters");
	const long calls[] = {SYS_reboot, SYS_vmsplice, SYS_close_range, SYS_pipe2};
	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
		struct subject puppet = start_filtered(kind, calls[i]);
		assert_contains(census_of(puppet, "auto"), "(fork)");
		subject_finish(puppet);
	}
}

/* A stub under a filter of its own cannot read another's. */
static struct talker *open_filtered(struct subject puppet, long fatal_call)
{
	return talker_open_command(ARGS(
		testing_built("tests/targets/puppet"), testing_format("die_on %ld", fatal_call),
		"--", testing_built("heapcensus-stub"), puppet.process->pid_text));
}

TEST(a_containers_filter_gets_the_fork_from_within)
{
	struct subject puppet = start_filtered(OUTSIDE, SYS_reboot);
	struct talker *talker = open_filtered(puppet, SYS_reboot);
	assert_int_equal(talker_capture(talker, METHOD(AUTO))->start->method, METHOD(FORK));
	subject_finish(puppet);
}

TEST(an_unreadable_filter_gets_the_fork_only_on_request)
{
	struct subject puppet = start_filtered(OUTSIDE, SYS_reboot);
	subject_ask(puppet, testing_format("die_on %d", SYS_swapon));
	struct talker *talker = open_filtered(puppet, SYS_reboot);
	const Wire__CaptureStart *start = talker_capture(talker, METHOD(AUTO))->start;
	assert_int_equal(start->method, METHOD(COPY));
	assert_contains(start->advice[0], "--pause fork");
	assert_int_equal(talker_capture(talker, METHOD(FORK))->start->method, METHOD(FORK));
	subject_finish(puppet);
}

TEST(strict_seccomp_gets_no_fork_even_on_request)
{
	struct subject puppet = puppet_start(OUTSIDE, "fill 4");
	if (subject_ask(puppet, "be_strict") < 0)
		testing_skip("the tests run under a seccomp filter");
	assert_int_equal(talker_capture(talker_open(puppet), METHOD(FORK))->start->method,
			 METHOD(COPY));
	subject_ask(puppet, "unsafe_end");
}

TEST(under_a_filter_the_inside_stub_pauses_only_on_request)
{
	struct subject puppet = start_filtered(INSIDE, SYS_reboot);
	struct talker *talker = talker_open(puppet);
	talker_expect_refusal(talker, talker_usual_capture(METHOD(AUTO)), CAUSE(NOT_PERMITTED),
			      "--pause fork");
	assert_int_equal(talker_capture(talker, METHOD(FORK))->start->method, METHOD(FORK));
	subject_finish(puppet);
}

static struct subject start_limited(enum stub_kind kind, long limit_mib, const char *fill)
{
	return puppet_start(kind, testing_format("join_cgroup %s", cgroup_with_limit(limit_mib)),
			    fill);
}

TEST_BOTH_STUBS(near_its_limit_a_target_is_still_forked_and_warned_of)
{
	/* Before Linux 6.7 a thread's stack may get a huge page, which would change the figures. */
	assert_int_equal(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
	struct subject puppet = start_limited(kind, 96, "fill 80");
	assert_int_equal(prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0), 0);
	struct talker *talker = talker_open(puppet);
	const Wire__Status *status = talker_settle(talker);
	assert_int_equal(status->memory_limit, 96 * MIB);
	assert_in_range(status->headroom, 12 * MIB, 16 * MIB);
	const Wire__CaptureStart *start = talker_capture(talker, METHOD(AUTO))->start;
	assert_int_equal(start->method, METHOD(FORK));
	assert_contains(start->advice[0], "samples will stop above about 88 MiB");
	if (kind == INSIDE)
		talker_expect_refusal(talker, talker_usual_capture(METHOD(COPY)), CAUSE(SKIPPED),
				      "a copy needs 88 MiB");
	talker_settle(talker);
	subject_ask(puppet, "fill 10");
	talker_expect_refusal(talker, talker_usual_capture(METHOD(AUTO)), CAUSE(SKIPPED),
			      "a fork needs");
	subject_finish(puppet);
}

TEST_BOTH_STUBS(the_child_is_ended_before_memory_runs_out)
{
	struct subject puppet = start_limited(kind, 128, "fill 96");
	struct talker *talker = talker_open(puppet);
	struct picture *picture = talker_begin(talker, talker_usual_capture(METHOD(FORK)));
	subject_ask(puppet, "refill 1");
	assert_non_null(talker_read_on(talker, picture)->failure);
	assert_contains(picture->failure->message, "memory");
	assert_int_equal(picture->failure->cause, CAUSE(SKIPPED));
	talker_capture(talker, METHOD(FORK));
	subject_finish(puppet);
}

TEST(an_oom_kill_is_reported)
{
	struct subject puppet = start_limited(OUTSIDE, 32, "fill 1");
	struct talker *talker = talker_open(puppet);
	process_write_line(puppet.process, "fill 64");
	const Wire__Ending *ending = talker_await_event(talker, EVENT(ENDED))->ending;
	assert_int_equal(ending->signal, SIGKILL);
	assert_true(ending->out_of_memory);
}
