/* The outside stub is held at each of its calls of ptrace in turn, while the target calls exec. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/talker.h"

enum {
	SYSTEM_CALL_TRAP = SIGTRAP | 0x80,
	LEAST_STEPS = 40,
};

/* It is traced from its start, and finds a Capture waiting whose ceiling outlasts the test. */
static struct talker *start_traced_stub(struct subject puppet, const char *option,
					Wire__Method method)
{
	struct talker *talker = talker_spawn(
		ARGS("sh", "-c", testing_format("read go; exec \"$0\" %s %d", option, puppet.pid),
		     testing_built("heapcensus-stub")));
	assert_int_equal(ptrace(PTRACE_SEIZE, talker->stub->pid, 0, PTRACE_O_TRACESYSGOOD), 0);
	assert_int_equal(ptrace(PTRACE_INTERRUPT, talker->stub->pid, 0, 0), 0);
	g_autoptr(GByteArray) bytes = g_byte_array_append(g_byte_array_new(), (guint8 *)"\n", 1);
	talker_add_greeting(bytes, PROTOCOL_MAJOR);
	Wire__Capture capture = talker_usual_capture(method);
	capture.max_pause_ns = UINT64_MAX;
	frames_append(bytes, &FRAMES_REQUEST(CAPTURE, capture, &capture).base, 0);
	talker_write(talker, bytes->data, bytes->len);
	return talker;
}

/* Holds the stub as it is about to make that call of ptrace. False if it is done before. */
static bool hold_at_step(const struct talker *talker, int step)
{
	pid_t stub = talker->stub->pid;
	for (;;) {
		int status, unread;
		struct user_regs_struct registers;
		assert_int_equal(waitpid(stub, &status, 0), stub);
		assert_int_equal(ptrace(PTRACE_GETREGS, stub, 0, &registers), 0);
		bool is_in_call = WSTOPSIG(status) == SYSTEM_CALL_TRAP;
		long call = is_in_call && (long)registers.rax == -ENOSYS ? (long)registers.orig_rax
									 : -1;
		if (call == SYS_ptrace && !step--)
			return true;
		bool is_idle = call == SYS_poll && registers.rdx != 0; /* the timeout */
		if (is_idle && ioctl(talker->to, FIONREAD, &unread) == 0 && !unread)
			return false;
		ptrace(PTRACE_SYSCALL, stub, 0, is_in_call || status >> 16 ? 0L : WSTOPSIG(status));
	}
}

static bool is_at_rest(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
	for (const char *name; (name = g_dir_read_name(threads));) {
		char state = subject_state((pid_t)strtol(name, NULL, 10));
		if (state == 'R' || !state)
			return false;
	}
	return true;
}

static void expect_image_or_skip(struct talker *talker)
{
	assert_int_equal(talker_hear_greeting(talker)->body_case, WIRE__REPLY__BODY_HELLO);
	const Wire__Reply *reply;
	do
		assert_non_null(reply = talker_receive(talker));
	while (reply->body_case == WIRE__REPLY__BODY_CAPTURE_START ||
	       reply->body_case == WIRE__REPLY__BODY_BLOCK);
	if (reply->body_case == WIRE__REPLY__BODY_FAILURE &&
	    reply->failure->cause != CAUSE(SKIPPED))
		testing_fail("%s", reply->failure->message);
}

static pid_t lock_holder(const char *path)
{
	struct flock lock = {.l_type = F_WRLCK};
	int fd = open(path, O_RDWR | O_CLOEXEC);
	assert_int_equal(fcntl(fd, F_GETLK, &lock), 0);
	close(fd);
	return lock.l_pid;
}

static bool exec_at_step(const char *const *commands, const char *option, int step)
{
	const char *locked = testing_scratch("locked");
	struct subject puppet = puppet_start(OUTSIDE, testing_format("lock %s", locked));
	for (; *commands; commands++)
		subject_ask(puppet, *commands);
	struct talker *talker = start_traced_stub(puppet, option, METHOD(FORK));
	bool is_held = hold_at_step(talker, step);
	process_write_line(puppet.process, "exec");
	/* It gets as far as it can without the stub. */
	AWAIT(is_at_rest(puppet.pid) && is_at_rest(puppet.pid));
	assert_int_equal(ptrace(PTRACE_DETACH, talker->stub->pid, 0, 0), 0);

	expect_image_or_skip(talker);
	process_await_line(puppet.process, "ready");
	AWAIT(*option || !subject_figure(puppet.pid, "status", "TracerPid:"));
	talker_capture(talker, METHOD(FORK));
	talker_settle(talker);
	talker_close(talker);
	assert_int_equal(lock_holder(locked), puppet.pid);
	subject_finish(puppet);
	return is_held;
}

static void exec_at_each_step(const char *const *commands, const char *option)
{
	int step = 0;
	while (exec_at_step(commands, option, step))
		step++;
	assert_in_range(step, LEAST_STEPS, INT_MAX);
}

/* It takes over the main thread's id. */
TEST(the_second_of_two_threads_execs)
{
	exec_at_each_step(ARGS("obey_in_thread"), "");
}

/* It waits for the stub to reap the others. */
TEST(the_last_of_three_threads_execs)
{
	exec_at_each_step(ARGS("threads 1", "obey_in_thread"), "");
}

TEST(the_main_thread_execs)
{
	exec_at_each_step(ARGS("threads 1"), "");
}

TEST(the_second_of_two_followed_threads_execs)
{
	exec_at_each_step(ARGS("obey_in_thread"), "--hold-exit");
}

TEST(one_of_three_followed_threads_execs)
{
	exec_at_each_step(ARGS("obey_in_thread", "threads 1"), "--hold-exit");
}

TEST(memory_that_outlives_an_exec_is_not_taken_for_the_new_programs)
{
	struct subject puppet = puppet_start(OUTSIDE, "keep_memory_alive");
	struct talker *talker = start_traced_stub(puppet, "", METHOD(COPY));
	assert_true(hold_at_step(talker, 0));
	process_write_line(puppet.process, "exec");
	process_await_line(puppet.process, "ready");
	long address = subject_ask(puppet, "fill 1");
	assert_int_equal(ptrace(PTRACE_DETACH, talker->stub->pid, 0, 0), 0);

	assert_int_equal(talker_hear_greeting(talker)->body_case, WIRE__REPLY__BODY_HELLO);
	struct picture *picture = talker_read_on(talker, talker_hear_start(talker));
	assert_true(picture->is_whole);
	talker_assert_filled(picture, address, MIB);
}
