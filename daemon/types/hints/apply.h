/*
 * What hints mean for the target's types. A hint's names are looked up in the debug information,
 * and it then gives the member that it is about another type, which layout.c uses in place of the
 * declared one.
 */
#pragma once

#include "types/hints/parse.h"
#include "types/type.h"

/* Fails if one of the catalog's hints names what the target does not have. */
MUST_CHECK bool hints_check(struct catalog *catalog, const char *path, GError **error);

/* Adds hints below the user's, if the target has all that they name. Before any layout is made. */
bool hints_adopt_shipped(struct catalog *catalog, const struct hint *hints);

/* Whether hints_check() would pass them. They are not used. */
bool hints_would_apply(struct catalog *catalog, const struct hint *hints);

/* A hint as it applies to one member of a struct that is being laid out. */
struct hint_override {
	uint64_t offset;
	const char *name; /* the member's own string */
	unsigned depth;
	struct type *type;
	const struct hint *path; /* for what lies beyond the member */
	const struct condition *conditions;
	unsigned condition_count;
};

/* Adds those for a struct at that offset, which `path` led to. The first that applies counts. */
void hints_for_struct(struct catalog *catalog, struct type *type, const struct hint *path,
		      uint64_t offset, unsigned depth, GArray *overrides);

/* What a pointer is by a hint on its typedef, or NULL. */
struct type *hints_for_typedef(struct catalog *catalog, struct type *pointer);
