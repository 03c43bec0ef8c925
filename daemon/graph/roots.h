/*
 * What keeps objects alive: the registers, all writable memory that no reader claims, less the dead
 * part of each stack, and what runtimes and the program name. The memory is divided into areas
 * (root_areas.h), which the workers scan in pieces.
 */
#pragma once

#include "graph/edges.h"
#include "graph/root_areas.h"

struct root {
	target_addr slot; /* where the pointer lies; 0 if not in memory */
	uint32_t area;
	edge to;
};

struct roots {
	GArray *areas;         /* struct root_area */
	GArray *stacks;        /* ranges: the threads' stacks with their TLS, dead parts included */
	const struct root *at; /* by area, then by slot */
	size_t count;
	struct big_array memory;
};

void roots_find(struct roots *roots, struct pool *pool, const struct heap *heap,
		struct notes *notes);
void roots_release(struct roots *roots);

static inline const struct root_area *roots_area(const struct roots *roots, const struct root *root)
{
	return &g_array_index(roots->areas, struct root_area, root->area);
}
