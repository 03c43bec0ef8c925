/* One census of a SOURCE, for the commands that need no more. */
#pragma once

#include "cli/options.h"
#include "run/counting.h"

struct single_census {
	struct progress *progress;
	struct source_options source_options;
	struct source *source;
	struct analysis *analysis;
	struct census *census;
	struct sample sample;
};

/* It shows its progress, and says its notes. */
MUST_CHECK struct single_census *single_census_take(const char *word, const struct options *options,
						    GError **error);
void single_census_destroy(struct single_census *single);
DEFINE_CLEANUP(single_census)
