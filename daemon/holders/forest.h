/*
 * Each object's best path from a root, as a spanning forest. A typed path beats any with a
 * conservative step, a global beats a stack, and among equals the shortest wins. What no root
 * reaches hangs from the heads of the lost structures.
 */
#pragma once

#include "holders/patterns.h"
#include "names/names.h"

enum {
	FOREST_PATTERN_BITS = 31
};

struct forest {
	const struct graph *graph;
	const struct names *names;
	const struct keys *keys;
	struct patterns *patterns;
	const uint64_t *links;  /* per object; see the functions below */
	const object_id *order; /* all objects of the forest, each after its parent */
	size_t count;
	struct forest_store *store;
};

struct forest *forest_create(struct pool *pool);
void forest_destroy(struct forest *forest);

void forest_build(struct forest *forest, const struct graph *graph, const struct names *names,
		  const struct keys *keys);

/* NO_PATTERN only for an object that no census counts. */
static inline pattern_id forest_pattern(const struct forest *forest, object_id id)
{
	return forest->links[id] & ((UINT64_C(1) << FOREST_PATTERN_BITS) - 1);
}

/* NO_OBJECT if the path starts here. */
static inline object_id forest_parent(const struct forest *forest, object_id id)
{
	return forest->links[id] >> FOREST_PATTERN_BITS & NO_OBJECT;
}
