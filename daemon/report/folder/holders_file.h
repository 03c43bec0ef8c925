/* Paths as JSON: what `why` prints, and what a run's holders.json keeps. See docs/leaks.md. */
#pragma once

#include <jansson.h>

#include "census/run.h"

#define HOLDERS_FILE "holders.json"

/* One key's entry. */
json_t *holders_file_key_to_json(const char *key, const struct paths *paths);

void holders_file_append(GString *out, const struct run_holders *holders);

/* Reads a JSON file of a run's folder, which must be an object of a version that we know. */
MUST_CHECK json_t *holders_file_read(const char *folder, const char *name, GError **error);

/* In a list of objects, the first whose member `name` is that text; or NULL. */
json_t *holders_file_find(const json_t *list, const char *name, const char *text);

/* A member, or "" or 0 if it is missing or of another type, as files get edited. */
const char *holders_file_text(const json_t *object, const char *name);
uint64_t holders_file_number(const json_t *object, const char *name);
