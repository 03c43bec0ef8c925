/*
 * The exact dominator tree: an object dominates those that every path from the roots reaches only
 * through it, and so retains their bytes. The head of a lost structure counts as its root.
 */
#pragma once

#include "holders/forest.h"

/* An object and all that it dominates. */
struct retained {
	uint64_t bytes;
	uint32_t count; /* how many entries of `preorder` they take */
	uint32_t place; /* of the first */
};

struct dominators {
	const struct forest *forest;
	/* Per object of the forest. */
	const object_id *immediate; /* NO_OBJECT if only the roots together dominate it */
	const struct retained *retained;

	const object_id *preorder; /* the forest's objects, each followed by those it dominates */
	struct dominators_store *store;
};

struct dominators *dominators_create(struct pool *pool);
void dominators_destroy(struct dominators *dominators);

void dominators_build(struct dominators *dominators, const struct forest *forest);

/*
 * For each group below `group_count`, the bytes of its objects and of all that one of them
 * dominates, each byte once. `group_of` has an entry per object: 0 for none. Free it with g_free().
 */
uint64_t *dominators_sum_groups(const struct dominators *dominators, const uint32_t *group_of,
				size_t group_count);
