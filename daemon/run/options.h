/* What the user asked of a run. The texts belong to the command line. */
#pragma once

#include <jansson.h>

#include "census/selection.h"

struct run_options {
	const char *command; /* "attach" or "run" */
	const char *target;  /* as it was typed */
	struct source_options source;
	struct analysis_options analysis;
	struct selection_options selection;
	uint64_t interval_ns;        /* 0: only when asked */
	uint64_t count, duration_ns; /* UINT64_MAX: no limit */
	const char *output, *http, *snapshot_above;
	bool follow;
	char **by;        /* further views; may be NULL */
	unsigned top;     /* keys per sample in a history */
	json_t *as_given; /* only copied into run.json */
};
