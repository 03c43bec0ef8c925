#include "stub/tracer.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "stub/clock.h"
#include "stub/proc.h"

enum {
	FOLLOWING_OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT,
	SYSTEM_CALL_TRAP = SIGTRAP | 0x80,
	MAX_STOPS_PER_TURN = 1024,
	CLEARING_PERIOD_US = 10000,
};

#define WAIT_SLICE (2 * MILLISECONDS)
#define EXIT_DOUBT (100 * MILLISECONDS)

static pid_t target, aside;
static bool is_following;
static volatile sig_atomic_t is_attaching;
static struct tracer_news news;

static void clear_the_dying(void);

static sigset_t set_of(int signal)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, signal);
	return set;
}

/* An exec holds a lock that PTRACE_SEIZE waits for, so only a handler can clear its way then. */
static void clear_while_attaching(int signal)
{
	(void)signal;
	int saved = errno;
	if (is_attaching)
		clear_the_dying();
	errno = saved;
}

void tracer_prepare(pid_t pid)
{
	target = pid;
	sigset_t set = set_of(SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);
	/* If it were ignored, stops would raise none. */
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
	struct sigaction clearing = {.sa_handler = clear_while_attaching, .sa_flags = SA_RESTART};
	sigaction(SIGALRM, &clearing, NULL);
	prctl(PR_SET_TIMERSLACK, MICROSECONDS);
}

void tracer_set_seizing(bool on)
{
	sigset_t set = set_of(SIGALRM);
	struct timeval period = {0, on ? CLEARING_PERIOD_US : 0};
	setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
	sigprocmask(on ? SIG_UNBLOCK : SIG_BLOCK, &set, NULL);
}

static long usual_options(void)
{
	return PTRACE_O_TRACESYSGOOD | (is_following ? FOLLOWING_OPTIONS : 0);
}

static bool attach(pid_t tid)
{
	is_attaching = true;
	bool attached = ptrace(PTRACE_SEIZE, tid, 0, usual_options()) == 0;
	is_attaching = false;
	return attached;
}

bool tracer_follow(void)
{
	is_following = true;
	bool any = false;
	tracer_set_seizing(true);
	for (bool more = true; more;) {
		more = false;
		PROC_IDS(threads, target);
		for (pid_t tid; (tid = proc_ids_next(&threads));)
			more |= attach(tid);
		any |= more;
	}
	tracer_set_seizing(false);
	return any;
}

void tracer_unfollow(void)
{
	is_following = news.is_exiting = false;
	tracer_attend();
}

const struct tracer_news *tracer_news(void)
{
	return &news;
}

bool tracer_seize(pid_t tid)
{
	/* It may be ours already: followed, or still on its way to the stop of an earlier pause. */
	return ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0 || (attach(tid) && tracer_interrupt(tid));
}

bool tracer_interrupt(pid_t tid)
{
	if (ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0)
		return true;
	/* An exec gives it the leader's id. Unless it stops, it can never be let go. */
	ptrace(PTRACE_INTERRUPT, target, 0, 0);
	errno = ESRCH;
	return false;
}

bool tracer_set_options(pid_t tid, long extra_options)
{
	return ptrace(PTRACE_SETOPTIONS, tid, 0, usual_options() | extra_options) == 0;
}

static struct stop classify(int status)
{
	int signal = status & 0xff;
	switch (status >> 8) {
	case 0:
		if (signal == SYSTEM_CALL_TRAP)
			return (struct stop){STOP_SYSTEM_CALL, 0};
		return (struct stop){STOP_SIGNAL, signal};
	case PTRACE_EVENT_CLONE:
		return (struct stop){STOP_CLONE, 0};
	case PTRACE_EVENT_EXEC:
		return (struct stop){STOP_EXEC, 0};
	case PTRACE_EVENT_EXIT:
		return (struct stop){STOP_EXIT, 0};
	default:
		return (struct stop){signal == SIGTRAP ? STOP_INTERRUPT : STOP_JOB, 0};
	}
}

/*
 * For when the kernel will not say whether a thread has stopped, or will not let it go. The tracer
 * is always a process of ours, and at its end the kernel resumes every thread.
 */
static void resume_by_exiting(void)
{
	static const char message[] =
		"heapcensus-stub: waitid or ptrace was refused in mid-pause, so the stub ends and the target runs on; check the stub's seccomp filter\n";
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(EXIT_FAILURE);
}

/* False if no such thread is traced. `info` stays empty if it has neither stopped nor ended. */
static bool query(idtype_t which, pid_t tid, siginfo_t *info)
{
	*info = (siginfo_t){0};
	if (which == P_PID && tid <= 0)
		return false;
	if (waitid(which, (id_t)tid, info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
		return true;
	if (errno != ECHILD)
		resume_by_exiting();
	return false;
}

/* Reaps a thread that has ended, and collects no stop. */
static struct stop peek(pid_t tid)
{
	siginfo_t info;
	if (!query(P_PID, tid, &info))
		return (struct stop){STOP_GONE, 0};
	if (!info.si_pid)
		return (struct stop){STOP_NONE, 0};
	if (info.si_code == CLD_TRAPPED)
		return classify(info.si_status);
	int status;
	if (waitpid(tid, &status, WNOHANG | __WALL) == target) {
		news.has_ended = true;
		news.wait_status = status;
	}
	return (struct stop){STOP_GONE, 0};
}

static struct stop look(pid_t tid)
{
	struct stop stop = peek(tid);
	/* A thread that took over the leader's id obeys no request until this is collected. */
	if (stop.kind == STOP_EXEC) {
		waitpid(tid, NULL, WNOHANG | __WALL);
		news.exec_count++;
	}
	return stop;
}

struct stop tracer_wait(pid_t tid, uint64_t deadline)
{
	sigset_t set = set_of(SIGCHLD);
	for (;;) {
		struct stop stop = look(tid);
		uint64_t now = clock_now();
		if (stop.kind != STOP_NONE || now >= deadline)
			return stop;
		struct timespec slice = clock_timespec(MIN(deadline - now, WAIT_SLICE));
		/* A leader that has ended is not reported while other threads live. */
		if (sigtimedwait(&set, NULL, &slice) < 0 && proc_is_dead(tid)) {
			peek(tid);
			return (struct stop){STOP_GONE, 0};
		}
	}
}

pid_t tracer_wait_for_any(uint64_t duration)
{
	sigset_t set = set_of(SIGCHLD);
	struct timespec time = clock_timespec(duration);
	siginfo_t info;
	do
		if (!query(P_ALL, 0, &info))
			return -1;
	while (!info.si_pid && sigtimedwait(&set, NULL, &time) > 0);
	return info.si_pid;
}

static long system_call_of(pid_t tid)
{
	char text[32], *end;
	proc_read(tid, "syscall", text, sizeof(text));
	long number = strtol(text, &end, 10);
	return end == text ? -1 : number;
}

/* A thread also stops at its exit when it ends alone, is killed, or another thread calls exec. */
static bool is_process_exit(pid_t tid)
{
	unsigned long status = 0;
	ptrace(PTRACE_GETEVENTMSG, tid, 0, &status);
	if (!is_following || !WIFEXITED(status) || system_call_of(tid) == SYS_exit)
		return false;
	for (uint64_t deadline = clock_now() + EXIT_DOUBT; clock_now() < deadline;) {
		PROC_IDS(threads, target);
		for (pid_t other; (other = proc_ids_next(&threads));) {
			long call = system_call_of(other);
			if (call == SYS_exit_group || call == SYS_execve || call == SYS_execveat)
				return call == SYS_exit_group;
		}
		clock_sleep(100 * MICROSECONDS);
	}
	return false;
}

static bool holds_exit(pid_t tid, struct stop stop)
{
	if (stop.kind == STOP_EXIT && !news.is_exiting)
		news.is_exiting = is_process_exit(tid);
	return stop.kind == STOP_EXIT && news.is_exiting;
}

void tracer_continue(pid_t tid, int request, struct stop stop)
{
	/* A thread that was killed meanwhile gives ESRCH, or for PTRACE_LISTEN also EIO. */
	if (ptrace(request, tid, 0, (long)stop.signal) < 0 && errno != ESRCH &&
	    request != PTRACE_LISTEN)
		resume_by_exiting();
}

/* An exec kills the other threads, and waits until we have let those that are ours end. */
static void clear_the_dying(void)
{
	PROC_IDS(threads, target);
	for (pid_t tid; (tid = proc_ids_next(&threads));) {
		struct stop stop = peek(tid);
		if (stop.kind == STOP_EXIT)
			tracer_release(tid, stop);
	}
}

struct stop tracer_wait_for_interrupt(pid_t tid, uint64_t deadline)
{
	for (;;) {
		uint64_t soon = clock_now() + CLEARING_PERIOD_US * MICROSECONDS;
		struct stop stop = tracer_wait(tid, MIN(deadline, soon));
		if (stop.kind == STOP_NONE && soon < deadline) {
			clear_the_dying();
			continue;
		}
		if (stop.kind <= STOP_JOB || holds_exit(tid, stop))
			return stop;
		/* Any other stop uses up the request. */
		tracer_interrupt(tid);
		tracer_continue(tid, PTRACE_CONT, stop);
	}
}

static bool is_followed(pid_t tid)
{
	return is_following && (syscall(SYS_tgkill, target, tid, 0) == 0 || errno != ESRCH);
}

void tracer_release(pid_t tid, struct stop stop)
{
	if (stop.kind <= STOP_GONE || news.is_exiting || holds_exit(tid, stop))
		return;
	if (!is_followed(tid))
		tracer_continue(tid, PTRACE_DETACH, stop);
	else
		tracer_continue(tid, stop.kind == STOP_JOB ? PTRACE_LISTEN : PTRACE_CONT, stop);
}

void tracer_attend(void)
{
	for (int i = 0; i < MAX_STOPS_PER_TURN && !news.is_exiting; i++) {
		siginfo_t info;
		if (!query(P_ALL, 0, &info) || !info.si_pid)
			return;
		/* Its stop would hide all others. It has no signal to lose. */
		if (info.si_pid == aside)
			waitpid(aside, NULL, WNOHANG | __WALL);
		else
			tracer_release(info.si_pid, look(info.si_pid));
	}
}

void tracer_set_aside(pid_t tid)
{
	aside = tid;
}
