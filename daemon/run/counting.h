/* From captures to censuses, as the options ask: what `census`, `diff` and a run share. */
#pragma once

#include "census/run.h"
#include "census/sample.h"
#include "census/selection.h"

/* One process, while the analysis is of it. */
struct counted {
	struct analysis *analysis;
	struct source *source;
	const struct process_sample *process;
	const struct census *census; /* by the first of the views */
};

struct counting_request {
	uint64_t ticket; /* an event's, or 0 */
	const struct selection_options *filters;
	const char *const *by; /* the views; NULL ends it */
	bool wants_rows;       /* of the memory */
	struct findings *findings;

	/* Optional. After it the analysis is used for the next process. */
	bool (*each)(void *context, const struct counted *counted, GError **error);
	void *context;
};

/*
 * Captures and analyses each process of the source, and makes a census of all for each view. Fills
 * in the sample but for its number, label and elapsed time. The result holds struct census
 * pointers, and owns them.
 */
MUST_CHECK GPtrArray *counting_take(struct analysis *analysis, struct source *source,
				    const struct counting_request *request, struct sample *sample,
				    GError **error);

/* Tells the user what the stub and the analysis have to say, each thing once. */
void counting_say_notes(const struct analysis *analysis);
