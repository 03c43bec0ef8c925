/* What has been read of a run's folder: its samples, each with its rows, and its marks. */
#pragma once

#include <jansson.h>

#include "census/census.h"
#include "census/memory_rows.h"
#include "report/csv/csv_tail.h"

/* The columns of samples.csv. */
enum recorded_text {
	RECORDED_TIME,
	RECORDED_LABEL,
	RECORDED_STATUS,
	RECORDED_REASON,
	RECORDED_METHOD,
	RECORDED_TEXTS
};

enum recorded_figure {
	RECORDED_SECONDS,
	RECORDED_RSS,
	/* A skipped sample has none of the rest. */
	RECORDED_PAUSE_MS,
	RECORDED_CENSUS_MS,
	RECORDED_OBJECTS,
	RECORDED_ALLOCATED,
	RECORDED_UNREACHABLE,
	RECORDED_NOT_RESIDENT,
	RECORDED_ALLOCATOR_FREE,
	RECORDED_ALLOCATOR_OVERHEAD,
	RECORDED_UNEXPLAINED,
	RECORDED_OTHER,
	RECORDED_FREE_RETURNABLE,
	RECORDED_FREE_PINNED,
	/* Release 0.1 did not write the rest. */
	RECORDED_PSS,
	RECORDED_PROCESSES,
	RECORDED_THREADS,
	RECORDED_MAPPINGS,
	RECORDED_UNREACHABLE_NOT_RESIDENT,
	RECORDED_FIGURES
};

extern const char *const recorded_text_columns[RECORDED_TEXTS];
extern const char *const recorded_figure_columns[RECORDED_FIGURES];

/* A row of processes.csv. */
struct recorded_process {
	uint64_t pid, objects, allocated, rss, pss;
	char *name, *status, *reason;
	GArray *rows; /* struct memory_row */
};

struct recorded_sample {
	uint64_t number;
	char *texts[RECORDED_TEXTS]; /* "" for none */
	double figures[RECORDED_FIGURES];
	bool is_blank[RECORDED_FIGURES]; /* not known, and so 0 above */
	bool skipped, partial;
	bool pinned; /* never thinned: the first census, and the first labelled ones */
	/*
	 * For each view its rows of the history, as a GArray of struct census_row. Their keys are
	 * interned, so equal keys are equal pointers. NULL if skipped or thinned.
	 */
	GPtrArray *histories;
	/* These go with the histories. They are NULL too if the folder does not have them. */
	GArray *memory;    /* struct memory_row, summed over the processes */
	GArray *processes; /* struct recorded_process; of a service only */
};

struct recorded_view {
	char *by, *census_file;
	struct csv_tail history;
};

struct recorded_mark {
	double seconds;
	char *label;
};

struct run_reader {
	char *folder;
	json_t *description; /* run.json; empty until there is one */
	GPtrArray *views;    /* struct recorded_view * */
	GPtrArray *samples;  /* struct recorded_sample *, ascending */
	GPtrArray *marks;    /* struct recorded_mark * */
	uint64_t sample_count, skipped_count, partial_count, mark_count; /* before thinning */
	bool lacks_rows; /* the files contradict each other, as when a spreadsheet cut one off */

	struct csv_tail sample_tail, mark_tail, process_tail, memory_tail;
	uint64_t last_number, pinned_count;
	uint64_t sample_stride, history_stride, mark_stride;
};

bool recorded_run_has_ended(const struct run_reader *run);
bool recorded_run_is_of_service(const struct run_reader *run);

/* Frees all but the sample's row of samples.csv. */
void recorded_run_drop_rows(struct recorded_sample *sample);

/* Finds the sample that a row belongs to, if it is after `after` and its rows are wanted. */
struct recorded_filter {
	struct run_reader *run;
	uint64_t after;
	uint64_t number;
	struct recorded_sample *sample;
};

/* A csv_tail_filter, whose context is the above. */
enum csv_verdict recorded_run_judge_row(void *context, uint64_t number);

/* One of a sample's histories as one row. */
struct census_row recorded_run_sum(const GArray *rows);

/* Orders pointers to samples by their numbers. */
int recorded_run_compare_samples(const void *a, const void *b);

/* The view's index, or -1. */
int recorded_run_find_view(const struct run_reader *run, const char *by);

/* These return NULL if there is none. The latest is the last that was not skipped. */
struct recorded_sample *recorded_run_find_sample(const struct run_reader *run, uint64_t number);
const struct recorded_sample *recorded_run_latest(const struct run_reader *run);
