/* From a capture to censuses, as the options ask: what `census`, `diff` and a run share. */
#pragma once

#include "census/census.h"
#include "census/sample.h"
#include "cli/options.h"

/*
 * Captures, analyses, and makes a census for each of `by`, a list that NULL ends. Fills in the
 * sample but for its number, label and elapsed time; the caller frees its reason. The result holds
 * struct census pointers, and owns them. `ticket` is an event's, or 0.
 */
MUST_CHECK GPtrArray *counting_take(struct analysis *analysis, struct source *source,
				    uint64_t ticket, const struct options *options,
				    const char *const *by, struct sample *sample, GError **error);

/* Tells the user what the stub and the analysis have to say, each thing once. */
void counting_say_notes(const struct analysis *analysis);

/* One census of a SOURCE, for the commands that need no more. */
struct single_census {
	struct progress *progress;
	struct source_options source_options;
	struct source *source;
	struct analysis *analysis;
	struct census *census;
	struct sample sample;
};

/* It shows its progress, and says its notes. */
MUST_CHECK struct single_census *
counting_take_single(const char *word, const struct options *options, GError **error);
void single_census_destroy(struct single_census *single);
DEFINE_CLEANUP(single_census)
