/*
 * Names each untyped object by what holds it: the last field or variable with a type on its path,
 * as "via" or "under" that; or else by its size and its root. With no root worth naming, it may be
 * named by the library that it points into.
 */
#pragma once

#include "holders/forest.h"

/* How much of the forest the owners need. */
struct owners_need {
	bool needs_typed; /* a typed object points to an untyped one */
	bool needs_lost;  /* and both are lost */
};

struct owners_need owners_survey(const struct graph *graph, const struct names *names,
				 struct pool *pool);

struct owners {
	uint64_t bytes;          /* of the counted objects that got an owner */
	GPtrArray *holding_much; /* the modules whose globals hold much that has no type */
	GPtrArray *fields; /* the texts of the fields that do, for which a hint could be written */
};

/* Changes the untyped objects' names. */
struct owners *owners_assign(const struct forest *forest, struct names *names, struct keys *keys);
void owners_destroy(struct owners *owners);
DEFINE_CLEANUP(owners)

void owners_advise(const struct owners *owners, struct notes *notes);
