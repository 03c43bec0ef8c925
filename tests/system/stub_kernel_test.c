/*
 * What depends on the kernel's age, or on an answer that it may not give. These tests also run
 * under older kernels; here those are imitated by a call that fails, or by an old release name.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/support/talker.h"

enum {
	GET_RSEQ_CONFIGURATION = 0x420f,
	CAPTURES = 12,
};

static const char *failing(long call, int index, long value, int error)
{
	return testing_format("fail_when %ld %d %ld %d", call, index, value, error);
}

static const char *lacking_rseq_request(void)
{
	return failing(SYS_ptrace, 0, GET_RSEQ_CONFIGURATION, EIO);
}

/* The outside stub, run by a puppet after those two commands. */
#define STUB_AFTER(first, second, puppet)                                                          \
	ARGS(testing_built("tests/targets/puppet"), first, second, "--",                           \
	     testing_built("heapcensus-stub"), (puppet).process->pid_text)

static struct talker *open_on_old_release(struct subject puppet)
{
	return talker_open_command(STUB_AFTER("see_old_release", lacking_rseq_request(), puppet));
}

static void expect_copy(struct talker *talker, Wire__Method wish, const char *words)
{
	const Wire__CaptureStart *start = talker_capture(talker, wish)->start;
	assert_int_equal(start->method, METHOD(COPY));
	assert_int_equal(start->n_advice, 1);
	assert_contains(start->advice[0], words);
}

/* The puppet's work must have come to no harm. Returns how many of the captures forked. */
static int capture_amid_work(struct talker *talker, struct subject puppet)
{
	int forks = 0;
	for (int i = 0; i < CAPTURES; i++)
		forks += talker_capture(talker, METHOD(AUTO))->start->method == METHOD(FORK);
	talker_settle(talker);
	assert_int_equal(subject_ask(puppet, ""), 0);
	return forks;
}

static struct subject start_sequences(enum stub_kind kind, bool makes_calls)
{
	struct subject puppet = puppet_start(kind, "fill 3");
	if (subject_ask(puppet, testing_format("run_sequences %d", makes_calls)) < 0)
		testing_skip("the kernel has no rseq");
	return puppet;
}

TEST_BOTH_STUBS(an_interrupted_restartable_sequence_is_aborted)
{
	struct subject puppet = start_sequences(kind, true);
	assert_true(capture_amid_work(talker_open(puppet), puppet) > 0);
	process_expect(puppet.process, 0);
}

TEST(without_the_rseq_request_a_thread_forks_at_its_next_system_call)
{
	struct subject puppet = start_sequences(OUTSIDE, true);
	assert_true(capture_amid_work(open_on_old_release(puppet), puppet) > CAPTURES / 2);
	process_expect(puppet.process, 0);
}

TEST(without_the_rseq_request_a_thread_that_makes_no_call_is_copied)
{
	struct subject puppet = start_sequences(OUTSIDE, false);
	struct talker *talker =
		talker_open_command(STUB_AFTER("pid", lacking_rseq_request(), puppet));
	/* The first may still meet it in the write of its answer. */
	AWAIT(talker_capture(talker, METHOD(AUTO))->start->method == METHOD(COPY));
	expect_copy(talker, METHOD(FORK), "restartable sequence");
	assert_int_equal(capture_amid_work(talker, puppet), 0);
	process_expect(puppet.process, 0);
}

/* HEAPCENSUS_TEST_DIRECT_IO may name a block device or a file, which is only read. */
static struct subject start_direct_reads(enum stub_kind kind)
{
	const char *path = getenv("HEAPCENSUS_TEST_DIRECT_IO");
	if (!path)
		path = testing_write_file(testing_scratch("disk"), testing_format("%4096d", 1));
	struct subject puppet = puppet_start(kind, "fill 3");
	if (subject_ask(puppet, testing_format("read_directly %s", path)) < 0)
		testing_skip(
			"it needs AIO, and a file in HEAPCENSUS_TEST_DIRECT_IO that allows O_DIRECT");
	return puppet;
}

TEST_BOTH_STUBS(no_direct_read_is_lost)
{
	struct subject puppet = start_direct_reads(kind);
	capture_amid_work(talker_open(puppet), puppet);
	subject_finish(puppet);
}

TEST(on_an_old_kernel_direct_reads_get_no_fork_even_on_request)
{
	struct subject puppet = start_direct_reads(OUTSIDE);
	struct talker *talker = open_on_old_release(puppet);
	expect_copy(talker, METHOD(FORK), "O_DIRECT");
	assert_int_equal(capture_amid_work(talker, puppet), 0);
	subject_finish(puppet);
}

TEST(on_an_old_kernel_aio_gets_the_fork_only_on_request)
{
	struct subject puppet = puppet_start(OUTSIDE, "fill 3");
	if (subject_ask(puppet, "set_up_aio") < 0)
		testing_skip("the kernel has no AIO");
	AWAIT(subject_state(puppet.pid) == 'S');
	struct talker *talker = open_on_old_release(puppet);
	expect_copy(talker, METHOD(AUTO), "--pause fork");
	assert_int_equal(talker_capture(talker, METHOD(FORK))->start->method, METHOD(FORK));
	subject_finish(puppet);
}

TEST(on_an_old_kernel_a_temporary_signal_mask_gets_no_fork)
{
	struct subject puppet = puppet_start(OUTSIDE, "fill 3");
	process_write_line(puppet.process, "wait_in ppoll");
	process_await_line(puppet.process, "waiting");
	AWAIT(subject_state(puppet.pid) == 'S');
	expect_copy(open_on_old_release(puppet), METHOD(FORK), "signal mask");
	assert_int_equal(subject_ask(puppet, ""), 0);
	subject_finish(puppet);
}

static void expect_no_attach(const char *const *stub, const char *words)
{
	const Wire__Reply *reply = talker_hear_greeting(talker_spawn(stub));
	assert_int_equal(reply->body_case, WIRE__REPLY__BODY_FAILURE);
	assert_contains(reply->failure->message, words);
}

TEST(a_kernel_that_cannot_wait_for_threads_is_refused)
{
	struct subject puppet = puppet_start(OUTSIDE, "threads 2");
	const char *old = failing(SYS_waitid, 3, WEXITED | WNOHANG | WNOWAIT | __WALL, EINVAL);
	expect_no_attach(STUB_AFTER("pid", old, puppet), "Linux 4.7");
	subject_finish(puppet);
}

TEST(a_call_that_fails_in_mid_pause_leaves_the_target_running)
{
	const char *const faults[] = {failing(SYS_waitid, 0, P_PID, EINVAL),
				      failing(SYS_ptrace, 0, PTRACE_DETACH, EPERM)};
	for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
		struct subject puppet = puppet_start(OUTSIDE, "threads 2");
		struct talker *talker = talker_open_command(STUB_AFTER("pid", faults[i], puppet));
		Wire__Capture capture = talker_usual_capture(METHOD(COPY));
		talker_send(talker, FRAMES_REQUEST(CAPTURE, capture, &capture));
		assert_null(talker_receive(talker));
		subject_finish(puppet);
	}
}

TEST_BOTH_STUBS(a_filter_is_seen_behind_thousands_of_groups)
{
	subject_need_root();
	struct subject puppet = puppet_start(kind, "fill 3", "join_groups 5000",
					     testing_format("die_on %d", SYS_clone));
	struct process *census = process_expect(census_patiently(puppet.process->pid_text), 0);
	assert_contains(census->err->str, "seccomp filter");
	subject_finish(puppet);
}

TEST(a_set_user_id_process_is_not_called_another_users)
{
	subject_need_root();
	struct subject puppet = puppet_start(OUTSIDE, "become_two_users 1234");
	/* That user may have no way into the build folder. */
	const char *script = "exec 3<\"$1\"; exec \"$0\" 'become_user 1234' -- /proc/self/fd/3 $2";
	expect_no_attach(ARGS("sh", "-c", script, testing_built("tests/targets/puppet"),
			      testing_built("heapcensus-stub"), puppet.process->pid_text),
			 "set-user-ID");
	subject_finish(puppet);
}
