/* What a killed stub, or an exec in mid-capture, leaves among the target's children. */
#pragma once

#include "stub/common.h"

/* Of a child whose stub died before it could give it a name. */
enum {
	ZOMBIES_EXIT_CODE = 0xa7
};

/*
 * Calls `reap` for each, with its id in the target's PID namespace. Returns whether all of those
 * calls succeeded.
 */
bool zombies_sweep(pid_t target, bool (*reap)(void *context, pid_t own_pid), void *context);
