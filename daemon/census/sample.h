/* One attempt at a census, in a periodic run: a row of samples.csv. */
#pragma once

#include "census/memory_rows.h"

enum sample_status {
	SAMPLE_OK,
	SAMPLE_PARTIAL,
	SAMPLE_SKIPPED
};

/* One process's part of a sample: a row of processes.csv. */
struct process_sample {
	uint32_t pid;
	char *name, *reason;
	enum sample_status status;
	struct memory_split memory; /* if skipped, only rss */
	GArray *rows;               /* struct memory_row; empty if skipped */
};

/* With several processes, its figures are sums over those that were not skipped. */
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
	bool is_of_service;
	GArray *processes; /* struct process_sample; NULL until there is one */
};

/* Frees what it owns, and leaves it zeroed. */
void sample_clear(struct sample *sample);

/* Takes over the process's texts and rows. */
const struct process_sample *sample_add_process(struct sample *sample,
						struct process_sample process);

/* The rows of all its processes together. */
GArray *sample_sum_rows(const struct sample *sample);

/* By then main() has returned, and the program may have freed all that it hoarded. */
static inline bool sample_is_at_exit(const struct sample *sample)
{
	return g_strcmp0(sample->label, "exit") == 0;
}
