/* Pausing at the moment that the plan names: the end of a runtime's collection, or its sleep. */
#pragma once

#include "stub/pause.h"

/*
 * Like pause_begin(). If the moment does not come in time, the pause is anywhere, and the daemon
 * tells that from the image. `headroom` is how much more memory the target may use.
 */
MUST_CHECK bool moment_pause(struct pause *pause, uint64_t headroom, struct failure *failure);
