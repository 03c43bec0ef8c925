#include "stub/outside/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include "proto/rendezvous.h"
#include "stub/capture.h"
#include "stub/outside/child.h"
#include "stub/outside/ending.h"
#include "stub/proc.h"
#include "stub/refusal.h"
#include "stub/session.h"
#include "stub/side.h"

enum {
	EXIT_TICKET = 1,
	IDLE_MS = 250,
};

#define LAUNCH_PATIENCE (30 * SECONDS)

const bool side_is_inside = false;

static struct session session;
static struct ending_watch watch;
static int signals = -1;
static bool is_told_to_end;
static int program_memory = -1; /* reads as empty after an exec */
static uint64_t exit_deadline;  /* once the exit is announced */

/* No signal acts at once, so none can end or stop us in mid-pause. The terminal's do nothing. */
static void take_over_signals(void)
{
	sigset_t set;
	sigfillset(&set);
	sigprocmask(SIG_BLOCK, &set, NULL);
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigaddset(&set, SIGTERM);
	signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

bool side_attend(void)
{
	for (struct signalfd_siginfo info; read(signals, &info, sizeof(info)) > 0;)
		is_told_to_end |= info.ssi_signo == SIGTERM;
	tracer_attend();
	return !is_told_to_end;
}

bool side_target_is_leaving(void)
{
	return tracer_news()->is_exiting;
}

const struct paused_thread *side_own_thread(void)
{
	return NULL;
}

bool side_describe(Wire__CaptureStart *start)
{
	(void)start;
	return true;
}

void side_image_taken(uint64_t ticket)
{
	(void)ticket;
}

void side_send_spans(struct channel *channel)
{
	(void)channel;
}

void side_proceed(uint64_t ticket)
{
	if (ticket == EXIT_TICKET)
		tracer_unfollow();
}

bool side_capture(struct channel *channel, pid_t pid, const Wire__Capture *request,
		  struct failure *failure)
{
	/* Its id may be another process's by now. */
	if (ending_has_come(&watch))
		return failure_set(failure, FAILURE_TARGET_GONE, "process %d has ended", pid);
	child_sweep(pid, request->method == WIRE__METHOD__FORK);
	return capture_serve(channel, pid, request, failure);
}

static void send_event(Wire__Event__Kind kind, Wire__Event *event)
{
	event->kind = kind;
	channel_send_event(&session.channel, event);
}

static void report_exec(void)
{
	char byte;
	if (program_memory >= 0 && pread(program_memory, &byte, 1, 0) != 0)
		return;
	pid_t tid = proc_live_thread(session.pid);
	int fresh = proc_open(tid, "mem", O_RDONLY);
	/* The command line is the last thing that an exec sets up. */
	char command[2];
	if (fresh < 0 || proc_read(tid, "cmdline", command, sizeof(command)) <= 0) {
		descriptor_close(&fresh);
		return;
	}
	session_report_exec(&session);
	descriptor_close(&program_memory);
	program_memory = fresh;
}

static void report_exit(void)
{
	if (!tracer_news()->is_exiting)
		return;
	if (!exit_deadline) {
		Wire__Event event = WIRE__EVENT__INIT;
		event.label = RENDEZVOUS_EXIT_LABEL;
		event.ticket = EXIT_TICKET;
		send_event(WIRE__EVENT__KIND__CENSUS_WANTED, &event);
		exit_deadline = clock_now() + SESSION_EXIT_PATIENCE;
	} else if (clock_now() > exit_deadline) {
		tracer_unfollow();
	}
}

static void report_end(void)
{
	static bool is_reported;
	if (is_reported)
		return;
	is_reported = true;
	tracer_attend();
	Wire__Ending ending = ending_describe(&watch);
	Wire__Event event = WIRE__EVENT__INIT;
	event.ending = &ending;
	send_event(WIRE__EVENT__KIND__ENDED, &event);
}

/* A process has lost its memory some time before it has ended. */
void side_target_gone(struct failure *failure)
{
	(void)failure;
	uint64_t deadline = clock_now() + CHANNEL_PATIENCE;
	while (side_attend() && !ending_has_come(&watch) && clock_now() < deadline)
		clock_sleep(MILLISECONDS);
	report_end();
}

static void serve_requests(void)
{
	while (side_attend() && !session.channel.broken) {
		if (ending_has_come(&watch)) {
			report_end();
			return;
		}
		report_exec();
		report_exit();
		struct pollfd fds[] = {
			{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}, {watch.pidfd, POLLIN, 0}};
		/* A followed thread waits for us at each signal, so those go first and alone. */
		while (poll(fds, COUNT_OF(fds), IDLE_MS) == 1 && fds[1].revents && side_attend() &&
		       !tracer_news()->is_exiting)
			;
		if (!fds[0].revents)
			continue;
		if (!session_serve(&session))
			return;
		if (exit_deadline)
			exit_deadline = clock_now() + SESSION_EXIT_PATIENCE;
	}
}

static bool await_exec(pid_t pid, struct failure *failure)
{
	const struct tracer_news *news = tracer_news();
	uint64_t deadline = clock_now() + LAUNCH_PATIENCE;
	kill(pid, SIGCONT);
	while (side_attend() && !news->exec_count && !news->is_exiting && !news->has_ended &&
	       clock_now() < deadline)
		poll(&(struct pollfd){signals, POLLIN, 0}, 1, IDLE_MS);
	return news->exec_count ||
	       failure_set(failure, FAILURE_TARGET_GONE, "process %d did not start a program", pid);
}

static bool attach(pid_t pid, enum serve_mode mode, struct failure *failure)
{
	if (pid == getpid())
		return failure_set(
			failure, FAILURE_OTHER,
			"cannot attach to %d: that is the stub itself; find the target's id with ps",
			pid);
	ending_watch(&watch, pid);
	if (!refusal_check(pid, failure))
		return false;
	if (mode == SERVE_ATTACHED)
		return refusal_check_untraced(pid, proc_live_thread(pid), failure);
	if (!tracer_follow())
		return refusal_explain(pid, pid, EPERM, failure);
	return mode != SERVE_LAUNCHED || (await_exec(pid, failure) && refusal_check(pid, failure));
}

int serve(pid_t pid, enum serve_mode mode)
{
	/* Whatever file it was started from, other stubs know it by this. */
	prctl(PR_SET_NAME, SIDE_THREAD_NAME);
	take_over_signals();
	tracer_prepare(pid);
	struct failure failure;
	if (!attach(pid, mode, &failure)) {
		channel_open(&session.channel, STDIN_FILENO, STDOUT_FILENO);
		channel_send_failure(&session.channel, &failure);
		return EXIT_FAILURE;
	}
	/* Before the hello describes the program, so that no exec can fall between the two. */
	program_memory = proc_open(proc_live_thread(pid), "mem", O_RDONLY);
	session_open(&session, pid, STDIN_FILENO, STDOUT_FILENO);
	serve_requests();
	return session.channel.broken ? EXIT_FAILURE : EXIT_SUCCESS;
}
