/* A program's spans, added up in bounded memory: since the last sample, and over the whole run. */
#pragma once

#include "census/trace_reader.h"

/* Calls that began close together, in nanoseconds since the run began. */
struct span_burst {
	int64_t begin_ns, end_ns;
	uint64_t busy_ns, calls;
};

/* All sites of one category, name, kind and unit. */
struct span_summary {
	char *category, *name, *unit;
	bool is_task;
	struct trace_totals totals;
	GArray *bursts;
	int64_t grain_ns; /* how close is close */
};

struct span_row {
	const struct span_summary *site;
	uint32_t tid;
	char *thread_name;
	struct trace_totals totals;
};

struct span_totals {
	GPtrArray *sites; /* struct span_summary * */
	GPtrArray *rows;  /* struct span_row *, since span_totals_begin_sample() */
	struct trace_losses losses;
	GHashTable *site_index, *row_index;
};

struct span_totals *span_totals_create(void);
void span_totals_destroy(struct span_totals *totals);
DEFINE_CLEANUP(span_totals)

void span_totals_add(struct span_totals *totals, const struct trace_item *item);
void span_totals_begin_sample(struct span_totals *totals);

/* Puts sites in order of their total time, and rows in order of thread and then that. */
void span_totals_sort(struct span_totals *totals);
