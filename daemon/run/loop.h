/*
 * The periodic loop of `attach` and `run`, on libevent. It keeps the time, the signals and the
 * terminal, and hands everything that blocks to a worker thread.
 */
#pragma once

#include <sys/types.h>

#include "report/text/live_view.h"
#include "run/sampler.h"

/*
 * Samples until a limit, a signal or the target's end, and says which it was. With a `child`, which
 * is otherwise 0, it leaves signals to the caller and goes on until the child can be waited for.
 */
struct ending loop_run(struct sampler *sampler, struct live_view *view, pid_t child);
