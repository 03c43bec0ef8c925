/* The objects that a root holds, where the user has named the root. */
#pragma once

#include "names/names.h"

/*
 * Appends their ids. The word is a root as paths write it or the beginning of one, a symbol, a
 * thread's id or name, or an address. A root that is not there is an ERROR_SKIPPED, as it may come.
 */
MUST_CHECK bool starts_find(const struct graph *graph, const struct names *names, const char *word,
			    GArray *starts, GError **error);
