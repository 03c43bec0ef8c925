/* The paths that `why` and a failed `diff` print: found in a source, or read from a run's folder.
 */
#pragma once

#include "cli/single_census.h"
#include "report/folder/kept.h"

/*
 * Takes a census, and finds the paths of the keys that are one of `words` or have one in them.
 * `words` ends with NULL. They are added to `holders`, `top` of them for each key, or all for 0.
 */
MUST_CHECK struct single_census *asked_paths_find(const char *source, const struct options *options,
						  const char *const *words, unsigned top,
						  struct run_holders *holders, GError **error);

/* The holders.json of a sample that a run has kept. */
MUST_CHECK json_t *asked_paths_read(const struct kept *kept, GError **error);
