/*
 * Divides the memory that no reader claims into the areas in which roots lie: each thread's TLS,
 * the live part of each stack, each module's globals, and the rest. They are taken in that order,
 * and each gets only what the earlier ones have left.
 */
#pragma once

#include "heap/heap.h"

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
	char *name;                  /* of a named root, a runtime's and an epoll set */
	bool is_local;               /* a runtime's root that lies in a stack */
	bool is_of_system;           /* the globals of one of the system's libraries */
};

/* Appends to `areas`, and fills `stacks` with the ranges of whole stacks, TLS included. */
void root_areas_find(const struct heap *heap, GArray *areas, GArray *stacks);
