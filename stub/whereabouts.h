/*
 * Tells whether a stopped thread is in the middle of the allocator's work.
 *
 * That is plain if it stands in the plan's unsafe code. But an allocator also calls the C library,
 * to take a lock, move memory or read the clock. For a thread that stands there, the stack is
 * searched for the address to which the library will return. The search does not unwind, and may
 * find an address that an earlier call left behind, so its answer is only a likely one.
 */
#pragma once

#include "proto/heapcensus.pb-c.h"
#include "stub/maps.h"
#include "stub/x86_64.h"

enum whereabouts {
	OUTSIDE_ALLOCATOR,
	CALLED_BY_ALLOCATOR, /* most likely */
	INSIDE_ALLOCATOR,
};

/* `memory` is the target's /proc/PID/mem. The plan may be NULL. */
enum whereabouts whereabouts_find(const Wire__Plan *plan, const struct maps *maps, int memory,
				  const struct cpu_state *cpu);

/* Whether the thread waits for a lock that is still taken, so that it would not move if it ran. */
bool whereabouts_is_locked_out(int memory, const struct cpu_state *cpu);
