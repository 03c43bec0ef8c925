/*
 * A thread cannot trace its own process, so each capture is made by a helper: a process that shares
 * the target's memory. It borrows the TLS of the stub's thread, which meanwhile only waits. However
 * it ends, the kernel resumes every thread that it has stopped.
 */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "stub/capture.h"
#include "stub/inside/futex.h"
#include "stub/inside/own_memory.h"
#include "stub/inside/roots.h"
#include "stub/inside/server.h"
#include "stub/refusal.h"
#include "stub/seccomp.h"
#include "stub/side.h"
#include "stub/zombies.h"

enum {
	STACK_SIZE = 512 << 10,
	YAMA_RELATIVES_ONLY = 1,
};

struct errand {
	struct channel *channel;
	pid_t pid;
	const Wire__Capture *request;
	struct failure *failure;
	atomic_uint may_start;
	enum {
		ERRAND_CUT_SHORT,
		ERRAND_FAILED,
		ERRAND_DONE
	} result;
};

static struct paused_thread own_thread;

const struct paused_thread *side_own_thread(void)
{
	return &own_thread;
}

bool side_describe(Wire__CaptureStart *start)
{
	return roots_describe(start) && own_memory_describe(start);
}

static int run_errand(void *argument)
{
	struct errand *errand = argument;
	server_close_others();
	/* An image that the program asked for is sent even if it ends right after. */
	if (!errand->request->ticket)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (!errand->may_start && getppid() == errand->pid)
		futex_wait(&errand->may_start, false, clock_now() + SECONDS);
	if (getppid() != errand->pid)
		return 0;
	tracer_prepare(errand->pid);
	bool done = refusal_check(errand->pid, errand->failure) &&
		    capture_serve(errand->channel, errand->pid, errand->request, errand->failure);
	errand->result = done ? ERRAND_DONE : ERRAND_FAILED;
	return 0;
}

static bool send_helper(struct errand errand, bool declares_tracer)
{
	char *stack = scratch_alloc_pages(STACK_SIZE);
	if (!stack)
		return failure_no_memory(errand.failure);
	/* With no exit signal, neither a SIGCHLD nor a plain wait() shows it to the program. */
	errand.may_start = !declares_tracer;
	pid_t helper = clone(run_errand, stack + STACK_SIZE, CLONE_VM | CLONE_UNTRACED, &errand);
	if (helper < 0)
		return failure_set(
			errand.failure, FAILURE_NOT_PERMITTED,
			"the stub inside the target cannot start its helper: %s; attach by the process id",
			failure_describe_errno(errno));
	if (declares_tracer) {
		prctl(PR_SET_PTRACER, helper);
		futex_set(&errand.may_start, true);
	}
	while (syscall(SYS_wait4, helper, NULL, __WALL, NULL) < 0 && errno == EINTR)
		;
	if (errand.result != ERRAND_CUT_SHORT)
		return errand.result == ERRAND_DONE;
	/* It may have been in mid-frame. */
	errand.channel->broken = true;
	return failure_set(errand.failure, FAILURE_OTHER, "the stub's helper was killed");
}

static bool reap_zombie(void *context, pid_t own_pid)
{
	(void)context;
	return syscall(SYS_wait4, own_pid, NULL, __WALL | WNOHANG, NULL) == own_pid;
}

static bool capture(struct errand errand)
{
	if (tickets_is_stale(errand.request->ticket))
		return failure_set(
			errand.failure, FAILURE_SKIPPED,
			"the program gave up waiting for this census, as the daemon was busy; raise --interval");
	/* A filter cannot be read from inside. One that the daemon has too is the container's. */
	if (seccomp_is_on(own_thread.tid) && errand.request->method != WIRE__METHOD__FORK &&
	    !seccomp_is_shared(own_thread.tid, server_peer()))
		return failure_set(
			errand.failure, FAILURE_NOT_PERMITTED,
			"the target's seccomp filter might kill it if the stub inside paused it; attach by the process id, or use --pause fork if the filter allows clone and ptrace");
	static bool has_swept;
	has_swept = has_swept || zombies_sweep(errand.pid, reap_zombie, NULL);
	/* Declaring a tracer replaces the one that the program declared, so it is a last resort. */
	static bool must_declare;
	if (send_helper(errand, must_declare))
		return true;
	if (must_declare || errand.failure->cause != FAILURE_NOT_PERMITTED ||
	    refusal_yama_scope() != YAMA_RELATIVES_ONLY)
		return false;
	must_declare = true;
	return send_helper(errand, true);
}

bool side_capture(struct channel *channel, pid_t pid, const Wire__Capture *request,
		  struct failure *failure)
{
	own_thread.tid = gettid();
	cpu_describe_self(&own_thread.cpu);
	bool done =
		capture((struct errand){channel, pid, request, failure, false, ERRAND_CUT_SHORT});
	/* A daemon that is refused here tries from outside, and the program waits for that. */
	if (done || failure->cause != FAILURE_NOT_PERMITTED)
		server_note(request->ticket, done ? TICKET_IMAGE_SENT : TICKET_SKIPPED);
	/* To the outside stub, the copies of small blocks in there would be roots. */
	channel_flush(channel);
	explicit_bzero(channel->outgoing, sizeof(channel->outgoing));
	return done;
}

/* The hashes would take the target's memory. A relay keeps them instead. */
bool side_begin_changes(uint64_t held_id)
{
	(void)held_id;
	return false;
}

size_t side_sift_changes(Wire__Block *block, const uint8_t *pages, uint8_t *payload)
{
	memmove(payload, pages, block->size);
	return block->size;
}

uint64_t side_end_changes(void)
{
	return 0;
}
