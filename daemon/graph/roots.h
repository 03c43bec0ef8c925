/*
 * What keeps objects alive: the registers, all writable memory that no reader claims, less the dead
 * part of each stack, and what runtimes and the program name.
 */
#pragma once

#include "graph/edges.h"

enum root_kind {
	ROOT_NAMED, /* by heapcensus_root() */
	ROOT_RUNTIME,
	ROOT_GLOBAL,
	ROOT_TLS,
	ROOT_STACK,
	ROOT_REGISTER,
	ROOT_UNCLAIMED,
};

struct root_area {
	enum root_kind kind;
	struct range range;          /* empty unless the roots lie in memory */
	const struct thread *thread; /* of TLS, a stack and registers */
	const struct module *module; /* of globals */
	char *name;                  /* of a named root and a runtime's */
};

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
