/* Why a run ended. */
#pragma once

#include <jansson.h>

#include "source/source.h"

enum ending_cause {
	ENDING_NONE, /* it goes on */
	ENDING_COUNT,
	ENDING_DURATION,
	ENDING_INTERRUPTED,
	ENDING_TARGET,
	ENDING_ERROR,
};

struct ending {
	enum ending_cause cause;
	struct source_ending target;
	const GError *error;
};

/* A clause, such as "the target exited with status 0". Free it with g_free(). */
char *ending_text(const struct ending *ending);

/* As run.json has it. */
json_t *ending_to_json(const struct ending *ending, uint64_t elapsed_ns);
