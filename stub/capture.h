/* One capture: survey, pause, fork or copy, resume, and only then send. */
#pragma once

#include "stub/link.h"

/* The calling task must be able to trace the process, and have called tracer_prepare(). */
MUST_CHECK bool capture_serve(struct link *link, pid_t pid, const Wire__Capture *request,
			      struct failure *failure);
