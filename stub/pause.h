/* Stopping every thread of the target at a safe place, within a time limit. */
#pragma once

#include "stub/clock.h"
#include "stub/failure.h"
#include "stub/scratch.h"
#include "stub/tracer.h"
#include "stub/whereabouts.h"

/* For another stub's pause to end. */
#define PAUSE_TURN_PATIENCE (2 * SECONDS)

struct paused_thread {
	pid_t tid;
	struct stop stop;
	struct cpu_state cpu;
	enum whereabouts whereabouts;
};

struct pause {
	/* Set by the caller. */
	pid_t pid;
	pid_t spared; /* a thread that is left running, or 0 */
	const Wire__Plan *plan;
	const struct maps *survey;
	int memory; /* the target's */
	uint64_t ceiling;
	bool borrows_first_thread; /* for a call, which it cannot make on a signal stack */

	LIST(struct paused_thread) threads;
	uint64_t began, deadline, duration;
	bool job_stopped; /* it was stopped already, and will stay so */
	bool met_other_stub;
	int own_nice;
};

/* On failure the target runs again. */
MUST_CHECK bool pause_begin(struct pause *pause, struct failure *failure);
void pause_end(struct pause *pause);

/* Waits a little, before trying again for a turn. */
void pause_stand_back(void);

/*
 * Stops only that thread: wherever it is or, given the maps, off its signal stack if possible.
 * Unless this fails, tracer_release() it.
 */
MUST_CHECK bool pause_one_thread(struct paused_thread *thread, const struct maps *maps,
				 uint64_t deadline);
