/*
 * ptrace, one thread at a time. A stop is looked at but not collected, so that if the tracer dies
 * the kernel still delivers the signal that the thread stopped for.
 *
 * Threads are traced only during a pause, unless the tracer follows the process to see its exit.
 *
 * Any thread that runs may call exec. That kills the others, even stopped ones, waits until we have
 * reaped those that we trace, and gives the caller the leader's id.
 */
#pragma once

#include "stub/common.h"

enum stop_kind {
	STOP_NONE, /* it still runs */
	STOP_GONE,
	STOP_INTERRUPT,
	STOP_JOB, /* by job control */
	STOP_SIGNAL,
	STOP_SYSTEM_CALL,
	STOP_CLONE,
	STOP_EXEC,
	STOP_EXIT,
};

struct stop {
	enum stop_kind kind;
	int signal; /* to deliver */
};

/* What has been seen of a process that is followed. */
struct tracer_news {
	unsigned exec_count;
	bool is_exiting; /* its threads are held, with its memory whole, until tracer_unfollow() */
	bool has_ended;
	int wait_status;
};

/* Once in each task that traces, with the process. It takes over SIGCHLD and SIGALRM. */
void tracer_prepare(pid_t pid);

MUST_CHECK bool tracer_follow(void);
/* From now on each thread is let go at its next stop. */
void tracer_unfollow(void);
const struct tracer_news *tracer_news(void);

/* Must be on around calls of tracer_seize(), or one of them and an exec could wait for good. */
void tracer_set_seizing(bool on);

/* Attaches and asks the thread to stop. False with errno. */
MUST_CHECK bool tracer_seize(pid_t tid);
/* Asks a thread of ours to stop. False if none has that id any more. */
bool tracer_interrupt(pid_t tid);
MUST_CHECK bool tracer_set_options(pid_t tid, long extra_options);

/* The thread's stop, or STOP_NONE at the deadline. A dead thread is reaped. */
struct stop tracer_wait(pid_t tid, uint64_t deadline);

/* A thread that has stopped or ended; 0 if none has within that time, and -1 if none is traced. */
pid_t tracer_wait_for_any(uint64_t duration);

/* Waits for the stop that was asked for, passing on signals. STOP_EXIT means that it is held. */
struct stop tracer_wait_for_interrupt(pid_t tid, uint64_t deadline);

/* `request` is PTRACE_CONT or PTRACE_SYSCALL. */
void tracer_continue(pid_t tid, int request, struct stop stop);

/* Lets a stopped thread run as it did before. */
void tracer_release(pid_t tid, struct stop stop);

/* Releases whatever has stopped since: a followed thread, or one too late for a pause. */
void tracer_attend(void);

/* Keeps tracer_attend() away from this task; 0 for none. */
void tracer_set_aside(pid_t tid);
