/* What `heapcensus show` prints, as JSON. These live until the test ends. */
#pragma once

#include <jansson.h>

#include "tests/support/process.h"

/* Runs show with these arguments, which must succeed, and returns its `objects`. */
#define shown_objects(...)                                                                         \
	json_object_get(                                                                           \
		shown_parse(heapcensus("show", __VA_ARGS__, "--format=json", "--max-pause=20")),   \
		"objects")

/* The first of them. */
#define shown_object(...) json_array_get(shown_objects(__VA_ARGS__), 0)

/* The output of a command, which must have succeeded. */
const json_t *shown_parse(struct process *command);

/* These fail if there is no such member, or no such field. */
const char *shown_text(const json_t *object, const char *member);
const json_t *shown_field(const json_t *object, const char *name);

static inline const char *shown_value(const json_t *object, const char *name)
{
	return shown_text(shown_field(object, name), "value");
}
