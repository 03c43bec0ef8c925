/*
 * The exact dominator tree: an object dominates those that every path from the roots reaches only
 * through it, and so retains their bytes. The head of a lost structure counts as its root.
 */
#pragma once

#include "holders/forest.h"

struct dominators {
	const struct graph *graph;
	const struct forest *forest; /* NULL until there is one */
	size_t count;                /* of places: the objects that the forest has, or would have */
	/* Per object of the forest. NO_OBJECT if only the roots together dominate it. */
	const object_id *immediate;

	/* Per place in a list of the forest's objects, each followed by those that it dominates. */
	const object_id *preorder;
	const uint32_t *counts;
	const uint64_t *bytes_before; /* of all earlier places; with one more entry, for the end */
	struct dominators_store *store;
};

/* An object and all that it dominates. */
struct retained {
	uint64_t bytes;
	uint32_t count; /* how many places they take */
};

static inline struct retained dominators_retained(const struct dominators *dominators, size_t place)
{
	const uint64_t *before = dominators->bytes_before + place;
	uint32_t count = dominators->counts[place];
	return (struct retained){before[count] - before[0], count};
}

struct dominators *dominators_create(struct pool *pool);
void dominators_destroy(struct dominators *dominators);

/* `forest` may be NULL. If there is one, it saves a walk. */
void dominators_build(struct dominators *dominators, const struct graph *graph,
		      const struct names *names, const struct keys *keys,
		      const struct forest *forest);

/*
 * For each group below `group_count`, the bytes of its objects and of all that one of them
 * dominates, each byte once. `group_of` has an entry per object: 0 for none. Free it with g_free().
 */
uint64_t *dominators_sum_groups(const struct dominators *dominators, const uint32_t *group_of,
				size_t group_count);
