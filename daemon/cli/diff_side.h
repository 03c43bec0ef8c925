/* One side of `diff`: a SOURCE, a census file, or a run's kept census. */
#pragma once

#include "cli/options.h"
#include "report/folder/kept.h"

/* Release the side even on failure. */
MUST_CHECK bool diff_side_read(struct kept *side, const char *word, const struct options *options,
			       GError **error);
