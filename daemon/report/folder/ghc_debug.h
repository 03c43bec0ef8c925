/* The census files of ghc-debug, as writeCensusByClosureType in GHC.Debug.Profile writes them. */
#pragma once

#include "census/census.h"

/* The tool's original layout, with the first `top` rows, or all for 0. */
void ghc_debug_append(GString *out, const struct census *census, unsigned top);

/* Whether this UTF-8 text is in that layout, or in the later one with semicolons. */
bool ghc_debug_recognise(GBytes *text);

MUST_CHECK bool ghc_debug_parse(const char *name, GBytes *text, struct census *census,
				GError **error);
