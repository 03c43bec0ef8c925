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
	struct findings *findings;
};

/* It shows its progress, and says its notes. */
MUST_CHECK struct single_census *single_census_take(const char *word, const struct options *options,
						    GError **error);

/*
 * The same with more: `request` needs only its wish for rows and its function for each process. Of
 * a service, nothing else sees the analysis of any but the last.
 */
MUST_CHECK struct single_census *single_census_take_with(const char *word,
							 const struct options *options,
							 struct counting_request request,
							 GError **error);

/* Says so if it is the target's children that hold the memory. */
void single_census_advise(const struct single_census *single, const char *command);
void single_census_destroy(struct single_census *single);
DEFINE_CLEANUP(single_census)
