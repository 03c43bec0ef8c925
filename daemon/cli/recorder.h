/* All that a run puts in its folder, and the page that shows it. One thread uses it at a time. */
#pragma once

#include "cli/ending.h"
#include "cli/options.h"
#include "cli/suspects.h"
#include "report/run_writer.h"
#include "report/span_files.h"

struct recorder {
	struct run_writer *writer;
	struct suspects *suspects;
	struct span_files *spans;
	json_t *plan; /* the phases in plan.json */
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
MUST_CHECK struct recorder *recorder_create(const struct options *options, unsigned command,
					    const char *name, unsigned pid, GError **error);

/* A folder in which no sample was recorded is removed. */
void recorder_destroy(struct recorder *recorder);
DEFINE_CLEANUP(recorder)

/* The census by type. */
const struct history *recorder_history(const struct recorder *recorder);

uint64_t recorder_elapsed_ns(const struct recorder *recorder);

/*
 * Numbers the sample and records it. It takes over the censuses, one for each of `by`; they and the
 * analysis are NULL if the sample was skipped. One that cannot be written becomes a skipped one.
 * The image's bytes may be gone afterwards.
 */
void recorder_add_sample(struct recorder *recorder, struct sample *sample,
			 const struct source_process *process, struct analysis *analysis,
			 GPtrArray *censuses);
void recorder_add_mark(struct recorder *recorder, uint64_t elapsed_ns, const char *label);

MUST_CHECK bool recorder_finish(struct recorder *recorder, const struct ending *ending,
				GError **error);
