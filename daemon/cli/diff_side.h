/* One side of `diff`: a SOURCE, a census file, or a run's kept census. */
#pragma once

#include "cli/options.h"
#include "report/folder/kept.h"

struct diff_side {
	const char *word;
	struct kept kept;
	GArray *rows; /* of its memory; NULL if they are not known */
	bool is_source;
};

/* Release the side even on failure. */
MUST_CHECK bool diff_side_read(struct diff_side *side, const char *word,
			       const struct options *options, GError **error);
void diff_side_release(struct diff_side *side);

/* As the `keys` of holders.json, with some of these keys or none. A source is captured again. */
json_t *diff_side_paths(const struct diff_side *side, const char *const *keys,
			const struct options *options);
