/* One capture: survey, pause, fork or copy, resume, and only then send. */
#pragma once

#include "stub/channel.h"

/* The calling task must be able to trace the process, and have called tracer_prepare(). */
MUST_CHECK bool capture_serve(struct channel *channel, pid_t pid, const Wire__Capture *request,
			      struct failure *failure);
