/*
 * Reads a run's folder back: finished, cut short or still growing. Each update reads run.json and
 * the rows that were appended to the CSV files since the last one, into the structs of
 * recorded_run.h. Old samples are thinned out to bound memory and time; the files keep every one.
 */
#pragma once

#include "report/folder/recorded_run.h"

/* Reads nothing yet. */
struct run_reader *run_reader_create(const char *folder);
void run_reader_destroy(struct run_reader *run);
DEFINE_CLEANUP(run_reader)

/*
 * Reads what has been added. A folder with nothing in it yet is an empty run. So is a run
 * after a failure, until an update succeeds.
 */
MUST_CHECK bool run_reader_update(struct run_reader *run, GError **error);

/* Creates and updates, for a folder that the user named: it must hold a run. */
MUST_CHECK struct run_reader *run_reader_open(const char *folder, GError **error);

/* One of the folder's JSON files; JSON's null if it is missing. */
MUST_CHECK json_t *run_reader_load_json(const struct run_reader *run, const char *name,
					GError **error);

/* Whether this sample's whole census is under kept/. The history has only some of its keys. */
bool run_reader_has_kept(const struct run_reader *run, const struct recorded_sample *sample);

/* A view's whole census: a kept one, or for sample 0 the latest, which is empty if missing. */
MUST_CHECK struct census *run_reader_read_census(const struct run_reader *run, unsigned view,
						 uint64_t sample, GError **error);

/*
 * Whether a whole census adds up to these rows of the history. census.csv does not say which sample
 * it is of, and is replaced before that sample is entered.
 */
bool run_reader_is_census_of(const struct census *census, const GArray *history);

/* The first view's history, with every sample in it. A run with no census is an ERROR_SKIPPED. */
MUST_CHECK struct csv_reader *run_reader_open_history(const struct run_reader *run, GError **error);
