/* One attempt at a census, in a periodic run: a row of samples.csv. */
#pragma once

#include "census/memory_split.h"

enum sample_status {
	SAMPLE_OK,
	SAMPLE_PARTIAL,
	SAMPLE_SKIPPED
};

struct sample {
	uint64_t number;      /* from 1 */
	uint64_t realtime_ns; /* at the pause */
	uint64_t elapsed_ns;  /* since the run began */
	char *label, *reason; /* NULL for none */
	enum sample_status status;
	const char *method; /* NULL if skipped */
	uint64_t pause_ns, census_ns;
	uint64_t transferred;       /* bytes received for it */
	struct memory_split memory; /* if skipped, only rss */
};
