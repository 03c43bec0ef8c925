/* From a capture to censuses, as the options ask: what `census`, `diff` and a run share. */
#pragma once

#include "census/sample.h"
#include "census/selection.h"

/*
 * Captures, analyses, and makes a census for each of `by`, a list that NULL ends. Fills in the
 * sample but for its number, label and elapsed time; the caller frees its reason. The result holds
 * struct census pointers, and owns them. `ticket` is an event's, or 0.
 */
MUST_CHECK GPtrArray *counting_take(struct analysis *analysis, struct source *source,
				    uint64_t ticket, const struct selection_options *filters,
				    const char *const *by, struct sample *sample, GError **error);

/* Tells the user what the stub and the analysis have to say, each thing once. */
void counting_say_notes(const struct analysis *analysis);
