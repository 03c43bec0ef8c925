#include "stub/outside/child.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "stub/outside/filter.h"
#include "stub/outside/rseq.h"
#include "stub/proc.h"
#include "stub/side.h"
#include "stub/zombies.h"

#define STOP_PATIENCE (100 * MILLISECONDS)
#define CALL_PATIENCE (50 * MILLISECONDS)
#define START_PATIENCE SECONDS
#define DEATH_PATIENCE (60 * SECONDS)

enum {
	PIPE_SIZE = 1 << 20,
	/* Before Linux 5.13 each must catch the thread in a system call, which a busy one can
	 * evade. */
	MAX_REAPING_TRIES = 10,
};

static struct gadgets gadgets;
static bool may_have_zombies = true;

/* The child of the capture in progress. */
static struct {
	struct injection injection;
	struct paused_thread parent;
	struct filters filters;
	pid_t own_pid; /* as the target knows it */
	bool has_started, has_own_files;
	int memory, pipe_number;
} current;

static bool allows(const struct filters *filters, struct system_call call)
{
	return filter_allows(filters, call, gadgets.system_call + CPU_CALL_SIZE);
}

static struct system_call reaping_call(pid_t own_pid)
{
	return (struct system_call){SYS_wait4, {(uint64_t)own_pid, 0, __WALL | WNOHANG}};
}

static bool allows_reaping(const struct filters *filters)
{
	return allows(filters, reaping_call(INT32_MAX)) &&
	       allows(filters, (struct system_call){SYS_wait4, {INT32_MAX, 0, __WALL}}) &&
	       allows(filters, (struct system_call){SYS_rt_sigreturn, {0}});
}

static const char *seccomp_obstacle(const struct injection *injection,
				    const struct filters *filters, bool is_forced)
{
	if (filters->kind == FILTERS_UNKNOWN)
		return is_forced
			       ? NULL
			       : "its seccomp filter cannot be read; attach as root from the host, or use --pause fork if the filter allows clone and wait4";
	if (allows(filters, inject_clone_call(injection)) && allows_reaping(filters) &&
	    allows(filters, (struct system_call){SYS_exit_group, {ZOMBIES_EXIT_CODE}}))
		return NULL;
	return "its seccomp filter forbids one; allow clone, wait4 and rt_sigreturn in it";
}

/* rt_sigreturn would find no token of ours on it. */
static bool has_shadow_stack(pid_t tid)
{
	char status[PROC_TEXT_SIZE];
	if (!proc_read_status(tid, status))
		return true;
	const char *features = proc_field(status, "x86_Thread_features:");
	return features && strncmp(features, "shstk", strlen("shstk")) == 0;
}

/* Otherwise the child could be a new namespace's first process, whose end closes it for good. */
static bool forks_into_own_namespace(pid_t tid)
{
	return proc_same_link(tid, "ns/pid", tid, "ns/pid_for_children");
}

const char *side_prepare_fork(const struct fork_order *order)
{
	pid_t tid = proc_live_thread(order->pid);
	if (has_shadow_stack(tid))
		return "it runs with a shadow stack; preload libheapcensus.so";
	AUTO_CLOSE int memory = proc_open(tid, "mem", O_RDONLY);
	if (!gadgets_find(&gadgets, memory, order->survey))
		return "its code lacks the instructions that a fork from outside borrows; preload libheapcensus.so or, in a static program, install any signal handler";
	return NULL;
}

void side_await_fork(const struct fork_order *order)
{
	rseq_await_system_call(proc_live_thread(order->pid), clock_now() + CALL_PATIENCE);
}

static long call_in_child(const struct child *child, struct system_call call)
{
	if (!allows(&current.filters, call))
		return -EPERM;
	return inject_call_in_child(&current.injection, child->pid, call);
}

static const char *clone_obstacle(long result)
{
	if (result == -EAGAIN)
		return SIDE_PROCESS_LIMIT;
	const char *line = scratch_format("clone failed: %s", failure_describe_errno((int)-result));
	return line ? line : "clone failed";
}

/* Such a thread would not be held back from our frames. */
static bool has_other_thread_on(struct range stack, const struct pause *pause)
{
	for (size_t i = 1; i < pause->threads.count; i++)
		if (range_has(stack, pause->threads.items[i].cpu.registers.rsp))
			return true;
	return false;
}

static bool set_options(const struct child *child, long more)
{
	return ptrace(PTRACE_SETOPTIONS, child->pid, 0, PTRACE_O_TRACESYSGOOD | more) == 0;
}

/*
 * Before the target runs again. Record locks belong to the table of descriptors, so an exec would
 * leave them behind in one that is still shared.
 */
static void part_from_files(const struct child *child, uint64_t deadline)
{
	struct system_call unshare = {SYS_close_range, {0, UINT32_MAX, CLOSE_RANGE_UNSHARE}};
	current.has_started =
		tracer_wait(child->pid, deadline).kind > STOP_GONE && set_options(child, 0);
	current.has_own_files = current.has_started && call_in_child(child, unshare) == 0;
}

const char *side_fork(const struct fork_order *order, struct pause *pause, struct child *child)
{
	if (pause->job_stopped)
		return "it is stopped, and must not run";
	struct paused_thread *thread = &pause->threads.items[0];
	if (!forks_into_own_namespace(thread->tid))
		return "its children may start in another PID namespace; preload libheapcensus.so";
	struct injection *injection = &current.injection;
	current.memory = -1;
	AUTO_CLOSE int memory = proc_open(thread->tid, "mem", O_RDWR);
	const char *obstacle = inject_plan(injection, gadgets, thread, order, memory);
	if (obstacle)
		return obstacle;
	if (has_other_thread_on(injection->room.stack, pause))
		return INJECT_NO_ROOM;
	filter_read(thread->tid, &current.filters);
	obstacle = seccomp_obstacle(injection, &current.filters, order->is_forced);
	if (obstacle)
		return obstacle;
	if (!gadgets_are_there(&gadgets, memory) ||
	    !inject_begin(injection, memory, SIDE_CHILD_NAME))
		return "its stack could not be written to; preload libheapcensus.so";
	long result = inject_clone(injection, &child->pid);
	current.own_pid = (pid_t)MAX(result, 0);
	if (result > 0 && child->pid <= 0)
		result = -ESRCH;
	tracer_set_aside(child->pid);
	inject_end(injection, memory);
	current.parent = *thread;
	injection->thread = &current.parent;
	if (result <= 0)
		return clone_obstacle(result);
	part_from_files(child, MAX(pause->deadline, clock_now() + START_PATIENCE));
	return NULL;
}

static void open_pipe(struct child *child)
{
	target_addr spare = current.injection.spare;
	int ends[2];
	if (call_in_child(child, (struct system_call){SYS_pipe2, {spare, 0}}) != 0)
		return;
	current.memory = proc_open(child->pid, "mem", O_RDWR);
	if (!proc_read_memory(current.memory, spare, ends, sizeof(ends)))
		return;
	char name[32];
	snprintf(name, sizeof(name), "fd/%d", ends[0]);
	current.pipe_number = ends[1];
	child->pipe = proc_open(child->pid, name, O_RDONLY | O_NONBLOCK);
	fcntl(child->pipe, F_SETPIPE_SZ, PIPE_SIZE);
}

bool side_set_up_child(struct child *child)
{
	if (!current.has_started)
		return false;
	/* A sweep knows it by its exit code or, if it is killed, by its name. */
	struct system_call name = {SYS_prctl, {PR_SET_NAME, current.injection.spare}};
	if (call_in_child(child, name) == 0 && !set_options(child, PTRACE_O_EXITKILL))
		return false;
	if (current.has_own_files)
		open_pipe(child);
	return true;
}

size_t side_lend(const struct child *child, struct range pages)
{
	target_addr spare = current.injection.spare;
	struct iovec vector = {(void *)pages.start, range_size(pages)};
	if (pwrite(current.memory, &vector, sizeof(vector), (off_t)spare) != sizeof(vector))
		return 0;
	struct system_call lend = {SYS_vmsplice,
				   {(uint64_t)current.pipe_number, spare, 1, SPLICE_F_NONBLOCK}};
	long size = call_in_child(child, lend);
	return size > 0 ? (size_t)size : 0;
}

static bool reap_in_thread(struct paused_thread *thread, const struct fork_order *order,
			   pid_t own_pid)
{
	struct injection injection;
	struct filters filters;
	AUTO_CLOSE int memory = proc_open(thread->tid, "mem", O_RDWR);
	if (inject_plan(&injection, gadgets, thread, order, memory))
		return false;
	filter_read(thread->tid, &filters);
	if (filters.kind == FILTERS_UNKNOWN ? !order->is_forced : !allows_reaping(&filters))
		return false;
	if (!gadgets_are_there(&gadgets, memory) || !inject_begin(&injection, memory, ""))
		return false;
	long result = inject_call(&injection, reaping_call(own_pid));
	inject_end(&injection, memory);
	return result == own_pid || result == -ECHILD;
}

enum reaping {
	REAPED,
	NOT_REAPED,
	NOT_OUR_TURN,
};

/* Only its parent can reap it, so one thread is stopped once more, for a moment. */
static enum reaping reap(const struct fork_order *order, pid_t own_pid)
{
	struct paused_thread thread = {.tid = proc_live_thread(order->pid)};
	if (!thread.tid || tracer_news()->is_exiting)
		return NOT_REAPED;
	rseq_await_system_call(thread.tid, clock_now() + STOP_PATIENCE);
	errno = 0;
	if (!pause_one_thread(&thread, order->survey, clock_now() + STOP_PATIENCE))
		return errno == EPERM && !proc_is_dead(thread.tid) ? NOT_OUR_TURN : NOT_REAPED;
	bool reaped = reap_in_thread(&thread, order, own_pid);
	tracer_release(thread.tid, thread.stop);
	return reaped ? REAPED : NOT_REAPED;
}

/* The target may have called exec since the survey, so this takes its own look. */
static bool reap_afresh(pid_t pid, bool is_forced, pid_t own_pid)
{
	struct maps maps;
	struct fork_order order = {pid, &maps, is_forced};
	uint64_t deadline = clock_now() + PAUSE_TURN_PATIENCE;
	cpu_prepare();
	for (int tries = 0; tries < MAX_REAPING_TRIES; tries++) {
		pid_t tid = proc_live_thread(pid);
		if (!tid || tracer_news()->is_exiting || proc_state(tid) == 'T')
			return false;
		enum reaping result = NOT_REAPED;
		bool is_ready = maps_read(tid, false, &maps) && !side_prepare_fork(&order);
		while (is_ready && (result = reap(&order, own_pid)) == NOT_OUR_TURN &&
		       clock_now() < deadline)
			pause_stand_back();
		if (result == REAPED)
			return true;
		pause_stand_back();
	}
	return false;
}

void side_end_child(const struct fork_order *order, struct child *child)
{
	descriptor_close(&child->pipe);
	descriptor_close(&current.memory);
	/* While we trace it, its id cannot have gone to another process. */
	if (child->pid > 0 && tracer_wait(child->pid, 0).kind != STOP_GONE)
		kill(child->pid, SIGKILL);
	uint64_t deadline = clock_now() + DEATH_PATIENCE;
	while (tracer_wait(child->pid, clock_now() + MILLISECONDS).kind != STOP_GONE &&
	       clock_now() < deadline)
		tracer_attend();
	tracer_set_aside(0);
	if (!current.own_pid || !reap_afresh(order->pid, order->is_forced, current.own_pid))
		may_have_zombies = true;
}

static bool reap_zombie(void *context, pid_t own_pid)
{
	const struct fork_order *order = context;
	return reap_afresh(order->pid, order->is_forced, own_pid);
}

void child_sweep(pid_t pid, bool is_forced)
{
	struct fork_order order = {.pid = pid, .is_forced = is_forced};
	may_have_zombies = may_have_zombies && !zombies_sweep(pid, reap_zombie, &order);
}
