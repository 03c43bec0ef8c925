/*
 * A run's folder, read back: finished, cut short or still growing. Its memory and the cost of an
 * update are bounded, since old samples are thinned out; the files themselves keep every one.
 */
#pragma once

#include <jansson.h>

#include "census/census.h"
#include "report/csv_tail.h"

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
	RECORDED_FIGURES
};

extern const char *const recording_text_columns[RECORDED_TEXTS];
extern const char *const recording_figure_columns[RECORDED_FIGURES];

struct recorded_sample {
	uint64_t number;
	char *texts[RECORDED_TEXTS]; /* "" for none */
	double figures[RECORDED_FIGURES];
	bool skipped, partial;
	bool pinned; /* never thinned: the first census, and the first labelled ones */
	/*
	 * For each view its rows of the history, as a GArray of struct census_row. Their keys are
	 * interned, so equal keys are equal pointers. NULL if skipped or thinned.
	 */
	GPtrArray *histories;
};

struct recorded_view {
	char *by, *census_file;
	struct csv_tail history;
};

struct recorded_mark {
	double seconds;
	char *label;
};

struct recording {
	char *folder;
	json_t *description; /* run.json; empty until there is one */
	GPtrArray *views;    /* struct recorded_view * */
	GPtrArray *samples;  /* struct recorded_sample *, ascending */
	GPtrArray *marks;    /* struct recorded_mark * */
	uint64_t sample_count, skipped_count, partial_count, mark_count; /* before thinning */
	bool lacks_rows; /* a history does not add up, as when a spreadsheet cut it off */

	struct csv_tail sample_tail, mark_tail;
	uint64_t last_number, pinned_count;
	uint64_t sample_stride, history_stride, mark_stride;
};

/* Reads nothing yet. */
struct recording *recording_create(const char *folder);
void recording_destroy(struct recording *recording);
DEFINE_CLEANUP(recording)

/*
 * Reads what has been added. A folder with nothing in it yet is an empty run. So is the recording
 * after a failure, until an update succeeds.
 */
MUST_CHECK bool recording_update(struct recording *recording, GError **error);

/* Creates and updates, for a folder that the user named: it must hold a run. */
MUST_CHECK struct recording *recording_open(const char *folder, GError **error);

bool recording_has_ended(const struct recording *recording);

/* One of a sample's histories as one row. */
struct census_row recording_sum(const GArray *rows);

/* Orders pointers to samples by their numbers. */
int recording_compare_samples(const void *a, const void *b);

/* The view's index, or -1. */
int recording_find_view(const struct recording *recording, const char *by);

/* These return NULL if there is none. The latest is the last that was not skipped. */
struct recorded_sample *recording_find_sample(const struct recording *recording, uint64_t number);
const struct recorded_sample *recording_latest(const struct recording *recording);

/* One of the folder's JSON files; JSON's null if it is missing. */
MUST_CHECK json_t *recording_load_json(const struct recording *recording, const char *name,
				       GError **error);

/* Whether the folder has all keys of this sample for good. */
bool recording_has_kept(const struct recording *recording, const struct recorded_sample *sample);

/* A view's whole census: a kept one, or for sample 0 the latest, which is empty if missing. */
MUST_CHECK struct census *recording_read_census(const struct recording *recording, unsigned view,
						uint64_t sample, GError **error);

/*
 * Whether a whole census adds up to these rows of the history. census.csv does not say which sample
 * it is of, and is replaced before that sample is entered.
 */
bool recording_is_census_of(const struct census *census, const GArray *history);

/* The first view's history, with every sample in it. A run with no census is an ERROR_SKIPPED. */
MUST_CHECK struct csv_reader *recording_open_history(const struct recording *recording,
						     GError **error);
