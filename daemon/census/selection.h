/* Censuses of the objects that the user's filters leave, with their retained sizes if asked for. */
#pragma once

#include "census/group_by.h"

struct selection_options {
	char **from; /* roots; NULL for no such filter */
	bool unreachable;
	/* An object matches if its key in the census does, or its type. NULL for none. */
	const char *match, *exclude;
	bool retained;
};

struct selection;

/* It holds for the analysis's present results. */
MUST_CHECK struct selection *selection_create(const struct selection_options *options,
					      struct analysis *analysis, GError **error);
void selection_destroy(struct selection *selection);
DEFINE_CLEANUP(selection)

struct census *selection_count(struct selection *selection, const struct group_by *by);

/*
 * A byte per object, not 0 for those that a census by these fields counts under the key; under any
 * key for NULL. It is valid until the next call, and may be NULL for all objects.
 */
const uint8_t *selection_mark(struct selection *selection, const struct group_by *by,
			      const char *key);

/* The same filters for a census that is made already, as far as its rows can tell. */
MUST_CHECK bool selection_filter_rows(const struct selection_options *options,
				      struct census *census, GError **error);

MUST_CHECK bool selection_check_pattern(const char *pattern, GError **error);
