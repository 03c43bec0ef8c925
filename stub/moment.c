/*
 * While it waits, the stub only watches system calls, so its death leaves nothing to undo. The one
 * word that it clears is such that the runtime sets it again by itself.
 */
#include "stub/moment.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

#include "stub/clock.h"
#include "stub/proc.h"

/* A target that sleeps within this time is spared a collection. */
#define WAIT_FOR_SLEEP (10 * MILLISECONDS)
#define LOOK_PERIOD MILLISECONDS
#define LONGEST_WAIT (240 * SECONDS)

enum {
	MAX_FALSE_SLEEPS = 16
};

struct waiting {
	struct pause *pause;
	const Wire__Moment *moment;
	int memory;
	bool has_cleared;
	uint64_t opened; /* when the work began, or 0 while there is none */
	uint64_t deadline, limit;
	int false_sleeps;
};

static bool is_asleep(const struct waiting *waiting)
{
	if (!waiting->moment->sleep_will_do || waiting->false_sleeps == MAX_FALSE_SLEEPS)
		return false;
	PROC_IDS(threads, waiting->pause->pid);
	for (pid_t tid; (tid = proc_ids_next(&threads));) {
		char state = proc_state(tid);
		if (tid != waiting->pause->spared && (state == 'R' || state == 'D' || state == 't'))
			return false;
	}
	return true;
}

/* A thread may have woken between the look and the stop. */
static bool was_stopped_asleep(struct waiting *waiting)
{
	FOR_EACH (thread, &waiting->pause->threads)
		if (!waiting->pause->job_stopped && !cpu_was_waiting(&thread->cpu)) {
			waiting->false_sleeps++;
			return false;
		}
	return true;
}

static bool word_is(const struct waiting *waiting, target_addr address, uint64_t value)
{
	uint64_t word;
	return proc_read_memory(waiting->memory, address, &word, sizeof(word)) && word == value;
}

/* No thread runs between the check and the write. */
static void clear_word(struct waiting *waiting, uint64_t headroom)
{
	const Wire__Moment *moment = waiting->moment;
	if (!moment->cleared_word || !moment->n_guards || headroom / 2 < moment->memory_needed)
		return;
	for (size_t i = 0; i < moment->n_guards; i++)
		if (!word_is(waiting, moment->guards[i]->address, moment->guards[i]->value))
			return;
	waiting->has_cleared = ptrace(PTRACE_POKEDATA, waiting->pause->threads.items[0].tid,
				      moment->cleared_word, 0) == 0;
}

static bool is_call(const Wire__SystemCall *call, const struct cpu_state *cpu)
{
	if (!call || cpu_system_call(cpu) != call->number || call->n_arguments > CPU_CALL_ARGUMENTS)
		return false;
	for (size_t i = 0; i < call->n_arguments; i++)
		if (!range_has((struct range){call->arguments[i]->start, call->arguments[i]->end},
			       cpu_call_argument(cpu, i)))
			return false;
	return true;
}

static bool has_come(struct waiting *waiting, pid_t tid)
{
	struct cpu_state cpu;
	if (!cpu_read_registers(tid, &cpu))
		return false;
	if (is_call(waiting->moment->opening, &cpu))
		waiting->opened = clock_now();
	if (!is_call(waiting->moment->closing, &cpu))
		return false;
	/* While the word is clear, this is other work than what was asked for. */
	if (!waiting->has_cleared || !word_is(waiting, waiting->moment->cleared_word, 0))
		return true;
	waiting->opened = 0;
	return false;
}

/* Returns whether to go on waiting. If not, the thread may be left in its stop. */
static bool pass_stop(struct waiting *waiting, pid_t tid)
{
	struct stop stop = tracer_wait(tid, 0);
	if (stop.kind == STOP_JOB || (stop.kind == STOP_SYSTEM_CALL && has_come(waiting, tid)))
		return false;
	if (stop.kind == STOP_EXIT)
		tracer_release(tid, stop);
	else if (stop.kind > STOP_GONE)
		tracer_continue(tid, PTRACE_SYSCALL, stop);
	return stop.kind != STOP_EXEC && !tracer_news()->is_exiting;
}

static bool is_in_time(struct waiting *waiting)
{
	uint64_t now = clock_now();
	if (now < waiting->deadline)
		return true;
	waiting->deadline = now + waiting->moment->patience_ns;
	uint64_t busy = 0;
	return now < waiting->limit &&
	       proc_read_memory(waiting->memory, waiting->moment->busy_word, &busy, sizeof(busy)) &&
	       (busy || waiting->opened);
}

/* Lets the stopped threads run. Returns true if that ends because they seem to sleep. */
static bool watch(struct waiting *waiting)
{
	FOR_EACH (thread, &waiting->pause->threads) {
		(void)!tracer_set_options(thread->tid, PTRACE_O_TRACECLONE);
		tracer_continue(thread->tid, PTRACE_SYSCALL, thread->stop);
	}
	while (is_in_time(waiting)) {
		pid_t tid = tracer_wait_for_any(LOOK_PERIOD);
		if (tid < 0 || (tid && !pass_stop(waiting, tid)))
			return false;
		if (!tid && !waiting->opened && is_asleep(waiting))
			return true;
	}
	return false;
}

static bool await_moment(struct waiting *waiting, struct failure *failure)
{
	struct pause *pause = waiting->pause;
	waiting->limit = clock_now() + LONGEST_WAIT;
	waiting->deadline = clock_now() + MIN(waiting->moment->patience_ns, LONGEST_WAIT);
	for (bool seems_asleep = true; seems_asleep;) {
		seems_asleep = watch(waiting);
		setpriority(PRIO_PROCESS, 0, pause->own_nice);
		if (!pause_begin(pause, failure))
			return false;
		seems_asleep = seems_asleep && !was_stopped_asleep(waiting);
	}
	/* The program stood still for the work too. */
	pause->began = waiting->opened ?: pause->began;
	return true;
}

bool moment_pause(struct pause *pause, uint64_t headroom, struct failure *failure)
{
	const Wire__Moment *moment = pause->plan ? pause->plan->moment : NULL;
	if (!moment || tracer_news()->is_exiting)
		return pause_begin(pause, failure);
	AUTO_CLOSE int memory = proc_open(proc_live_thread(pause->pid), "mem", O_RDONLY);
	struct waiting waiting = {.pause = pause, .moment = moment, .memory = memory};
	bool seems_asleep = is_asleep(&waiting);
	for (uint64_t end = clock_now() + WAIT_FOR_SLEEP;
	     moment->sleep_will_do && !seems_asleep && clock_now() < end;
	     seems_asleep = is_asleep(&waiting))
		clock_sleep(LOOK_PERIOD);
	if (!pause_begin(pause, failure))
		return false;
	if (pause->job_stopped || tracer_news()->is_exiting ||
	    (seems_asleep && was_stopped_asleep(&waiting)))
		return true;
	if (!seems_asleep)
		clear_word(&waiting, headroom);
	return await_moment(&waiting, failure);
}
