/* One census of a run as a gzipped pprof profile, whose stacks are the paths that hold each key. */
#pragma once

#include "base/error.h"

/* A run with no census is an ERROR_SKIPPED. */
MUST_CHECK bool export_pprof(GString *out, const char *folder, GError **error);
