/*
 * Decides which blocks are pools, and plans their pieces. Of items that overlap, one is kept. A
 * block is a pool if several separate items lie where its own type has nothing, or if pointers lead
 * to many of its elements one by one. What no item covers is the block's rest.
 */
#pragma once

#include "names/pools/items.h"

struct pools {
	GArray *pieces; /* struct heap_piece, in address order */
	/* struct claim, for each piece: the id is its block's, and the state is 0 for a rest. */
	GArray *claims;
	/* By the id of each object that is a pool: its first item that is no plain data, or NULL.
	 */
	GHashTable *blocks;
};

/* NULL if there is no pool. It corrects the states of the blocks that are pools. */
struct pools *pools_plan(struct typing *typing, GArray *items);
void pools_destroy(struct pools *pools);
