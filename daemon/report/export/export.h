/*
 * A recorded run in other viewers' formats, a file for each. A run with no census is an
 * ERROR_SKIPPED where the format needs one.
 */
#pragma once

#include "base/error.h"

/* A run's history by type, in the layout of GHC's heap profiles. */
MUST_CHECK bool export_hp(GString *out, const char *folder, GError **error);

/* One census of a run as a gzipped pprof profile, whose stacks are the paths that hold each key. */
MUST_CHECK bool export_pprof(GString *out, const char *folder, GError **error);

/* Trace Event JSON, for Perfetto and chrome://tracing. `path` is a run's folder or a trace file.
 * What is missing from the trace is said in messages. */
MUST_CHECK bool export_trace(GString *out, const char *path, GError **error);
