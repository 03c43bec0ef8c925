/* A run's history by type, in the layout of GHC's heap profiles. */
#pragma once

#include "base/error.h"

/* A run with no census is an ERROR_SKIPPED. */
MUST_CHECK bool export_hp(GString *out, const char *folder, GError **error);
