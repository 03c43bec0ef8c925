/*
 * A spanning forest with no regard for which paths are best. It is all that the dominators need,
 * and costs a fraction of forest.h. It has the same objects: what the roots reach, and then what
 * the heads of the lost structures do.
 */
#pragma once

#include "names/names.h"

struct spanning {
	/* The caller provides these. */
	uint64_t *members; /* a bit per object; it starts zeroed */
	object_id
		*parents; /* per object; it starts as NO_OBJECT, which stays where a tree starts */
	object_id *order; /* the members, each after its parent */

	size_t count;
};

void spanning_build(struct spanning *spanning, struct pool *pool, const struct graph *graph,
		    const struct names *names, const struct keys *keys);
