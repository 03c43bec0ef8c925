/* All that a run puts in its folder, and the page that shows it. One thread uses it at a time. */
#pragma once

#include "report/folder/run_writer.h"
#include "report/folder/span_files.h"
#include "run/options.h"
#include "run/suspects.h"

struct recorder {
	const struct run_options *options;
	struct run *run;
	struct run_writer *writer;
	struct suspects *suspects;
	struct span_files *spans;
	GPtrArray *plan; /* the phases in plan.json */
	struct page *page;
	struct http *http; /* NULL if there is no server */
	GPtrArray *by;     /* each view's fields; NULL ends it */

	uint64_t start_ns; /* on our monotonic clock */
	uint64_t attempts, censuses,
		complete_censuses; /* the last two: of those that were written */
	bool is_failing;           /* the latest write failed */

	/* What the page has asked for: a key whose holders it wants, or "" for just a sample. */
	GAsyncQueue *wishes;
	int wish_fd; /* readable after a wish */
};

/* Makes the folder and starts the server. `name` and `pid` go into the folder's default name. */
MUST_CHECK struct recorder *recorder_create(const struct run_options *options, const char *name,
					    unsigned pid, GError **error);

/* A folder in which no sample was recorded is removed. */
void recorder_destroy(struct recorder *recorder);
DEFINE_CLEANUP(recorder)

/* The census by type. */
const struct history *recorder_history(const struct recorder *recorder);

uint64_t recorder_elapsed_ns(const struct recorder *recorder);

/* Gives an attempt its number, and takes over its censuses: one for each of `by`, or NULL. */
void recorder_begin_sample(struct recorder *recorder, struct sample *sample,
			   const struct source_process *process, GPtrArray *censuses);

/* Writes it. `analysis` is NULL if it was skipped. One that cannot be written becomes skipped. */
void recorder_write_sample(struct recorder *recorder, struct sample *sample,
			   const struct analysis *analysis);
void recorder_add_mark(struct recorder *recorder, uint64_t elapsed_ns, const char *label);

MUST_CHECK bool recorder_finish(struct recorder *recorder, const struct ending *ending,
				GError **error);
