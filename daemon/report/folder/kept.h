/* The whole censuses that a run's folder has: of its first, its last, its largest and its labelled
 * samples. */
#pragma once

#include "census/run.h"

struct kept {
	struct census *census;
	char *flaw;      /* why it is partial or at odds with its run; NULL if nothing is known */
	GArray *modules; /* struct run_module; NULL if they are not known */
	/* If it is of a run: the run's folder, that with the sample's files, and the sample. */
	char *folder, *place;
	uint64_t sample;
	uint64_t rss;   /* as samples.csv has it; 0 if it does not */
	bool has_ended; /* the run has, so its files are whole */
};

void kept_release(struct kept *kept);
#define KEPT __attribute__((cleanup(kept_release))) struct kept

/* Splits DIR@WHICH, if there is such a folder. Free `folder` with g_free(). */
bool kept_split(const char *word, char **folder, const char **which);

/* `which` is "first", "last", "peak" or a label. A sample that was skipped is an ERROR_SKIPPED. */
MUST_CHECK bool kept_read(struct kept *kept, const char *folder, const char *which, const char *by,
			  GError **error);

/* Reads any census file. If it lies in a run's folder, that tells the rest. */
MUST_CHECK bool kept_read_file(struct kept *kept, const char *path, GError **error);
