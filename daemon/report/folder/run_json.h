/* Reads the JSON files of a run's folder, which may have been through an editor. */
#pragma once

#include <jansson.h>

#include "base/error.h"

enum {
	RUN_FORMAT_VERSION = 1
};

MUST_CHECK json_t *run_json_read(const char *folder, const char *name, GError **error);

/* Refuses a format that only a later release knows. `file` may be NULL. */
MUST_CHECK bool run_json_check_version(const char *folder, const json_t *file, GError **error);

/* Whether the run's censuses have only a part of the heap, though samples.csv has all of it. */
bool run_json_is_filtered(const json_t *description);
