/*
 * Writes a run's folder, which docs/files.md describes. A file is either replaced whole or appended
 * to in whole rows, and a sample's row in samples.csv comes last: a reader that ignores the history
 * of samples that have no such row sees a consistent run, whenever the writer was killed.
 *
 * One thread uses a writer at a time.
 */
#pragma once

#include <jansson.h>

#include "census/history.h"
#include "census/run.h"
#include "census/sample.h"
#include "report/folder/run_json.h"

/* One way in which a run groups its objects. */
struct run_view {
	char *by;                         /* as for --by: "type", "type2", "holder,size" */
	char *census_file, *history_file; /* within the folder */
	struct history *history;
};

struct run_writer;

/* Makes the folder, unless it holds a run already. `by` lists the views, and NULL ends it. */
MUST_CHECK struct run_writer *run_writer_create(const char *path, const char *const *by,
						unsigned top, GError **error);
void run_writer_destroy(struct run_writer *writer);
DEFINE_CLEANUP(run_writer)

const char *run_writer_path(const struct run_writer *writer);

/* NULL past the last. */
const struct run_view *run_writer_view(const struct run_writer *writer, unsigned index);

/*
 * Records a sample, whose censuses are the latest in the views' histories unless it was skipped.
 * If this fails, as on a full disk, the appended files are as they were before, and the sample is
 * recorded as skipped as soon as there is room.
 */
MUST_CHECK bool run_writer_add_sample(struct run_writer *writer, const struct sample *sample,
				      GError **error);
MUST_CHECK bool run_writer_add_mark(struct run_writer *writer, uint64_t elapsed_ns,
				    const char *label, GError **error);

/* Where the files of the sample with the most allocated are kept, and whether this is it so far. */
#define RUN_PEAK_FOLDER "kept/peak"
bool run_writer_is_peak(const struct run_writer *writer, const struct sample *sample);

/* Sets what run.json is to hold. It is saved by the second, and with each sample. */
void run_writer_describe(struct run_writer *writer, const struct run *run, json_t *options);
MUST_CHECK bool run_writer_save_description(struct run_writer *writer, GError **error);

/* For further files. Appending adds whole rows or nothing, after `header` if the file is new. */
MUST_CHECK bool run_writer_replace(struct run_writer *writer, const char *name, const GString *text,
				   GError **error);
MUST_CHECK bool run_writer_append(struct run_writer *writer, const char *name, const char *header,
				  const GString *rows, GError **error);

/* The name of the census file for a `by`. Free it with g_free(). */
char *run_writer_census_file(const char *by);

/* Removes the folder, if nothing was recorded in it: for a run that failed to start. */
void run_writer_discard(struct run_writer *writer);
