#include "stub/pause.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

#include "stub/clock.h"
#include "stub/proc.h"
#include "stub/refusal.h"
#include "stub/signal_stack.h"

enum {
	HIGHEST_NICE = -20,
	MAX_REFUSALS = 4,
	MOST_TURNS_IN_A_ROW = 64, /* it may be spinning on a lock */
	IO_WORKER_FLAG = 0x10,    /* PF_IO_WORKER of <linux/sched.h> */
};

#define LATE_PATIENCE SECONDS
#define LATE_PERIOD (100 * MICROSECONDS)
#define SHORTEST_RUN (4 * MICROSECONDS)
#define LONGEST_RUN (500 * MICROSECONDS)
#define LONGEST_HANDLER_RUN (40 * MILLISECONDS)

/* Threads are listed in the same order each time, so the search starts after the last match. */
static bool is_known(const struct pause *pause, pid_t tid, size_t *hint)
{
	for (size_t i = 0; i < pause->threads.count; i++) {
		size_t index = (*hint + i) % pause->threads.count;
		if (pause->threads.items[index].tid == tid) {
			*hint = index + 1;
			return true;
		}
	}
	return false;
}

static bool seize(struct pause *pause, pid_t tid, struct failure *failure)
{
	struct paused_thread *thread = LIST_APPEND(&pause->threads);
	if (!thread)
		return failure_no_memory(failure);
	thread->tid = tid;
	if (tracer_seize(tid))
		return true;
	int error = errno;
	pause->threads.count--;
	if (error == ESRCH || proc_is_dead(tid) ||
	    proc_stat_field(tid, PROC_STAT_FLAGS) & IO_WORKER_FLAG)
		return true;
	pid_t tracer = proc_tracer(tid);
	pause->met_other_stub = tracer && refusal_is_stub(tracer);
	if (pause->met_other_stub)
		return failure_set(
			failure, FAILURE_SKIPPED,
			"another heapcensus (pid %d) is pausing or following it; try again once that is done",
			tracer);
	return refusal_explain(pause->pid, tid, error, failure);
}

static bool seize_new_threads(struct pause *pause, struct failure *failure)
{
	PROC_IDS(ids, pause->pid);
	if (ids.fd < 0)
		return refusal_explain(pause->pid, pause->pid, errno, failure);
	bool fine = true, is_first = !pause->threads.count;
	size_t hint = 0;
	tracer_set_seizing(true);
	for (pid_t tid; fine && (tid = proc_ids_next(&ids));) {
		if (tid == pause->spared || (!is_first && is_known(pause, tid, &hint)))
			continue;
		fine = seize(pause, tid, failure);
	}
	int error = errno;
	tracer_set_seizing(false);
	return fine && (!ids.failed || refusal_explain(pause->pid, pause->pid, error, failure));
}

static void await_stop(struct paused_thread *thread, uint64_t deadline)
{
	do
		thread->stop = tracer_wait_for_interrupt(thread->tid, deadline);
	while (thread->stop.kind > STOP_GONE && !cpu_read_registers(thread->tid, &thread->cpu) &&
	       clock_now() < deadline);
	if (thread->stop.kind == STOP_INTERRUPT)
		cpu_restart_endless_wait(thread->tid, &thread->cpu);
}

static bool fail_late(const struct pause *pause, pid_t tid, struct failure *failure)
{
	char name[PROC_NAME_SIZE];
	uint64_t ceiling = pause->ceiling / MILLISECONDS;
	if (tid && proc_state(tid) == 'D')
		return failure_set(
			failure, FAILURE_SKIPPED,
			"thread %d (%s) is in uninterruptible sleep and did not stop within %lu ms; wait for it to wake, or raise --max-pause",
			tid, proc_name(tid, name), ceiling);
	if (pause->threads.count <= 1)
		return failure_set(failure, FAILURE_SKIPPED,
				   "it did not stop within %lu ms; raise --max-pause", ceiling);
	return failure_set(failure, FAILURE_SKIPPED,
			   "its %zu threads did not all stop within %lu ms; raise --max-pause",
			   pause->threads.count, ceiling);
}

static bool await_stops(struct pause *pause, struct failure *failure)
{
	size_t kept = 0;
	pid_t late = 0;
	/* The leader comes last, since its end is reported only once the others are reaped. */
	for (size_t i = pause->threads.count; i--;) {
		struct paused_thread *thread = &pause->threads.items[i];
		/* After an exec, the leader's id is another thread's. */
		if (thread->stop.kind != STOP_NONE && thread->tid != pause->pid)
			continue;
		await_stop(thread, pause->deadline);
		if (thread->stop.kind == STOP_NONE)
			late = thread->tid;
		pause->job_stopped |= thread->stop.kind == STOP_JOB;
		thread->whereabouts =
			whereabouts_find(pause->plan, pause->survey, pause->memory, &thread->cpu);
	}
	FOR_EACH (thread, &pause->threads)
		if (thread->stop.kind != STOP_GONE)
			pause->threads.items[kept++] = *thread;
	pause->threads.count = kept;
	return !late || fail_late(pause, late, failure);
}

/* Only a thread that runs can start another, so a listing with nothing new is complete. */
static bool stop_all(struct pause *pause, struct failure *failure)
{
	for (;;) {
		size_t known = pause->threads.count;
		if (!seize_new_threads(pause, failure))
			return false;
		if (pause->threads.count == known)
			return known || refusal_explain(pause->pid, pause->pid, ESRCH, failure);
		if (!await_stops(pause, failure))
			return false;
		if (clock_now() > pause->deadline)
			return fail_late(pause, 0, failure);
	}
}

/* The first thread from `index` on, and around again, that is in the allocator and can move. */
static struct paused_thread *find_unsafe_thread(const struct pause *pause, size_t *index)
{
	for (size_t seen = 0; seen < pause->threads.count; seen++, ++*index) {
		struct paused_thread *thread = &pause->threads.items[*index % pause->threads.count];
		if (thread->whereabouts != OUTSIDE_ALLOCATOR &&
		    thread->stop.kind == STOP_INTERRUPT &&
		    !whereabouts_is_locked_out(pause->memory, &thread->cpu))
			return thread;
	}
	return NULL;
}

/* Single-stepping would be surer, but leaves a fatal trap behind if the tracer dies. */
static void run_briefly(struct paused_thread *thread, uint64_t duration)
{
	tracer_continue(thread->tid, PTRACE_CONT, thread->stop);
	thread->stop.kind = STOP_NONE;
	clock_sleep(duration);
	tracer_interrupt(thread->tid);
}

/*
 * A thread on its signal stack cannot make a call for the outside stub. Most handlers return at
 * once, such as those by which a runtime preempts its threads, so it is given the time for that.
 * Returns whether it has run. If it does not stop again by the deadline, its stop is STOP_NONE.
 */
static bool lead_off_signal_stack(struct paused_thread *thread, const struct maps *maps, int memory,
				  uint64_t give_up, uint64_t deadline)
{
	/* The runs get longer, since on a loaded machine it may not even start in a short one. */
	uint64_t duration = SHORTEST_RUN;
	for (; duration <= LONGEST_HANDLER_RUN && thread->stop.kind == STOP_INTERRUPT &&
	       clock_now() + duration < give_up && !cpu_was_waiting(&thread->cpu) &&
	       signal_stack_may_hold(thread->cpu.registers.rsp, maps, memory);
	     duration *= 2) {
		run_briefly(thread, duration);
		await_stop(thread, deadline);
	}
	return duration > SHORTEST_RUN;
}

static bool prepare_first_thread(struct pause *pause, struct failure *failure)
{
	struct paused_thread *first = &pause->threads.items[0];
	if (!pause->borrows_first_thread || pause->job_stopped ||
	    !lead_off_signal_stack(first, pause->survey, pause->memory,
				   pause->began + pause->ceiling / 4, pause->deadline))
		return true;
	pause->job_stopped |= first->stop.kind == STOP_JOB;
	first->whereabouts =
		whereabouts_find(pause->plan, pause->survey, pause->memory, &first->cpu);
	return await_stops(pause, failure) && stop_all(pause, failure);
}

/* If no thread is in the allocator, none holds its locks. So those that wait, wait for others. */
static void clear_lock_waiters(struct pause *pause)
{
	FOR_EACH (thread, &pause->threads)
		if (thread->whereabouts != OUTSIDE_ALLOCATOR &&
		    !whereabouts_is_locked_out(pause->memory, &thread->cpu))
			return;
	FOR_EACH (thread, &pause->threads)
		if (thread->whereabouts == CALLED_BY_ALLOCATOR)
			thread->whereabouts = OUTSIDE_ALLOCATOR;
}

/*
 * Lets a thread run for a moment and stops it, again and again, until it happens to be outside the
 * allocator. Then comes the next. One that was left inside might hold a lock that all others need.
 * Half of the ceiling is kept for taking the image.
 */
static bool lead_out_of_unsafe_code(struct pause *pause, struct failure *failure)
{
	uint64_t give_up = pause->began + pause->ceiling / 2, duration = SHORTEST_RUN;
	size_t index = 0, turns = 0, turns_in_a_row = 0;
	for (struct paused_thread *thread, *last = NULL;
	     !pause->job_stopped && clock_now() < give_up &&
	     (thread = find_unsafe_thread(pause, &index));) {
		struct user_regs_struct before = thread->cpu.registers;
		run_briefly(thread, duration);
		if (!await_stops(pause, failure))
			return false;
		/* On a loaded machine it may not even have started. */
		bool has_moved = memcmp(&before, &thread->cpu.registers, sizeof(before)) != 0;
		duration = has_moved ? MAX(duration - duration / 8, SHORTEST_RUN)
				     : MIN(2 * duration, LONGEST_RUN);
		turns++;
		turns_in_a_row = thread == last ? turns_in_a_row + 1 : 1;
		last = thread;
		index += turns_in_a_row % MOST_TURNS_IN_A_ROW == 0;
	}
	clear_lock_waiters(pause);
	return !turns || stop_all(pause, failure);
}

static bool read_vectors(struct pause *pause, struct failure *failure)
{
	FOR_EACH (thread, &pause->threads)
		if (!cpu_read_vectors(thread->tid, &thread->cpu))
			return refusal_explain(pause->pid, thread->tid, errno, failure);
	return true;
}

/* A helper can outlive an exec, and then has the memory of another program than it has paused. */
static bool check_spared(const struct pause *pause, struct failure *failure)
{
	return !pause->spared || tgkill(pause->pid, pause->spared, 0) == 0 || errno != ESRCH ||
	       refusal_explain(pause->pid, pause->spared, ESRCH, failure);
}

static bool try_to_begin(struct pause *pause, struct failure *failure)
{
	/* If we may, so that no thread that still runs, or runs again, keeps us from the rest. */
	pause->own_nice = getpriority(PRIO_PROCESS, 0);
	setpriority(PRIO_PROCESS, 0, HIGHEST_NICE);
	pause->threads.count = 0;
	pause->met_other_stub = false;
	pause->began = clock_now();
	pause->deadline = pause->began + pause->ceiling;
	if (stop_all(pause, failure) && prepare_first_thread(pause, failure) &&
	    lead_out_of_unsafe_code(pause, failure) && read_vectors(pause, failure) &&
	    check_spared(pause, failure))
		return true;
	pause_end(pause);
	return false;
}

void pause_stand_back(void)
{
	/* Uneven, so that two that met do not meet again. */
	clock_sleep(MILLISECONDS + clock_now() % MILLISECONDS);
	tracer_attend();
}

bool pause_begin(struct pause *pause, struct failure *failure)
{
	cpu_prepare();
	uint64_t deadline = clock_now() + PAUSE_TURN_PATIENCE;
	for (int refusals = 0; !try_to_begin(pause, failure);) {
		/* Stubs take turns, and a refusal may be due to one that has just left. */
		bool may_pass = pause->met_other_stub || (failure->cause == FAILURE_NOT_PERMITTED &&
							  ++refusals < MAX_REFUSALS);
		if (!may_pass || clock_now() > deadline)
			return false;
		pause_stand_back();
	}
	return true;
}

static bool is_due(pid_t tid)
{
	return proc_state(tid) != 'D' && !proc_is_dead(tid);
}

/*
 * A thread cannot be let go until it has stopped, and only then is a wait that we cut short
 * restarted. One in uninterruptible sleep is left to tracer_attend(), or to our exit.
 */
static void release_late(struct paused_thread *threads, size_t count)
{
	for (uint64_t deadline = clock_now() + LATE_PATIENCE;; clock_sleep(LATE_PERIOD)) {
		bool any_due = false;
		for (size_t i = 0; i < count; i++) {
			if (threads[i].stop.kind != STOP_NONE)
				continue;
			await_stop(&threads[i], 0);
			tracer_release(threads[i].tid, threads[i].stop);
			any_due |= threads[i].stop.kind == STOP_NONE && is_due(threads[i].tid);
		}
		if (!any_due || clock_now() > deadline)
			return;
	}
}

void pause_end(struct pause *pause)
{
	FOR_EACH (thread, &pause->threads)
		tracer_release(thread->tid, thread->stop);
	pause->duration = clock_now() - pause->began;
	release_late(pause->threads.items, pause->threads.count);
	setpriority(PRIO_PROCESS, 0, pause->own_nice);
}

bool pause_one_thread(struct paused_thread *thread, const struct maps *maps, uint64_t deadline)
{
	tracer_set_seizing(true);
	bool seized = tracer_seize(thread->tid);
	tracer_set_seizing(false);
	if (!seized)
		return false;
	await_stop(thread, deadline);
	AUTO_CLOSE int memory = maps ? proc_open(thread->tid, "mem", O_RDONLY) : -1;
	if (maps)
		lead_off_signal_stack(thread, maps, memory, deadline, deadline);
	if (thread->stop.kind == STOP_INTERRUPT && cpu_read_vectors(thread->tid, &thread->cpu))
		return true;
	tracer_release(thread->tid, thread->stop);
	release_late(thread, 1);
	return false;
}
