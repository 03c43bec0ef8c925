/*
 * The dominator tree in outline: the objects of one key that a node's objects dominate are one
 * child of it, and those of its own key join it. At the top are the roots; an object that several
 * roots share is under the root of its path.
 */
#pragma once

#include "holders/dominators.h"

struct outline_node {
	uint32_t parent;
	char *name; /* a key, unless it is a root */
	bool is_root;
	uint64_t retained;
	uint64_t count; /* of a key's own objects; of a root, all below it */
};

/*
 * The `limit` largest nodes at most, the largest first, and each after its parent. The first stands
 * for the whole heap.
 */
GArray *outline_create(const struct dominators *dominators, unsigned limit);
