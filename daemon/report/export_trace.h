/* Trace Event JSON, for Perfetto and chrome://tracing. */
#pragma once

#include "base/error.h"

/* `path` is a run's folder or a trace file. What is missing from the trace is said in messages. */
MUST_CHECK bool export_trace(GString *out, const char *path, GError **error);
