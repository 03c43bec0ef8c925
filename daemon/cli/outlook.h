/* What the first sample of a run says about later ones. */
#pragma once

#include "cli/options.h"

/* Warns if samples will be skipped once the target has grown past some size. */
void outlook_warn(const struct options *options, const struct image *image,
		  const struct source_status *status);
