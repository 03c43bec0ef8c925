/* All that a run puts in its folder, and the page that shows it. One thread uses it at a time. */
#pragma once

#include "report/folder/run_writer.h"
#include "report/folder/span_files.h"
#include "run/options.h"
#include "run/verdict.h"

struct recorder {
	const struct run_options *options;
	struct run *run;
	struct run_writer *writer;
	struct suspects *suspects;
	struct verdict *verdict;
	struct span_files *spans;
	GPtrArray *plan; /* the phases in plan.json */
	struct page *page;
	struct http *http; /* NULL if there is no server */
	GPtrArray *by;     /* each view's fields; NULL ends it */

	uint64_t start_ns; /* on our monotonic clock */
	uint64_t attempts, censuses,
		complete_censuses; /* the last two: of those that were written */
	bool has_restarted;        /* the next census is of another process than the last */
	bool is_failing;           /* the latest write failed */

	/* What the page has asked for: a key whose holders it wants, or "" for just a sample. */
	GAsyncQueue *wishes;
	int wish_fd; /* readable after a wish */
};

/* Makes the folder and starts the server. The target's name and id go into the folder's default
 * name. */
MUST_CHECK struct recorder *recorder_create(const struct run_options *options,
					    const struct source_process *target, GError **error);

/* A folder in which no sample was recorded is removed. */
void recorder_destroy(struct recorder *recorder);
DEFINE_CLEANUP(recorder)

/* The census by type. */
const struct history *recorder_history(const struct recorder *recorder);

uint64_t recorder_elapsed_ns(const struct recorder *recorder);

/* What a sample that was not skipped brings. The recorder takes over the first two. */
struct results {
	GPtrArray *censuses; /* one for each of `by` */
	struct findings *findings;
	struct pool *pool;
	const struct source_status *status;
};

/* Numbers and writes an attempt. `results` is NULL if it was skipped, as it is if it cannot be
 * written. */
void recorder_add_sample(struct recorder *recorder, struct sample *sample,
			 const struct source_process *process, const struct results *results);
void recorder_add_mark(struct recorder *recorder, uint64_t elapsed_ns, const char *label);

MUST_CHECK bool recorder_finish(struct recorder *recorder, const struct ending *ending,
				GError **error);
