/* The one group-by behind every view: key functions, and a filter. */
#pragma once

#include "census/census.h"

enum {
	GROUP_BY_MAX_FIELDS = 8
};

/* What --by names. */
struct group_by {
	const struct key_function *fields[GROUP_BY_MAX_FIELDS];
	unsigned count;
};

/* Parses "type" or "type2,size". */
MUST_CHECK bool group_by_parse(const char *text, struct group_by *by, GError **error);

/* Fails, as an ERROR_SKIPPED, if its fields would take more memory than is left. */
MUST_CHECK bool group_by_has_room(const struct group_by *by, const struct analysis *analysis,
				  GError **error);

/* `selected` has a byte per object, not 0 for those to count; or it is NULL, for all. */
struct census *group_by_run(const struct group_by *by, struct analysis *analysis,
			    const uint8_t *selected);

/* The same, and it notes each object's key: NO_KEY for those that it does not count. */
struct census *group_by_run_noting(const struct group_by *by, struct analysis *analysis,
				   const uint8_t *selected, key_id *key_of);
