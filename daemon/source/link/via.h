/* The route of --via: an outside stub behind any command that passes standard streams. */
#pragma once

#include "source/link/route.h"

/* `word` is the target's id over there. */
MUST_CHECK struct route *via_route(const char *word, const struct source_options *options,
				   GError **error);
