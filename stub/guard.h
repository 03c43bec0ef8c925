/*
 * While the child lives, each page that the target writes costs a page more. The guard ends the
 * child before that uses up the memory.
 */
#pragma once

#include "stub/failure.h"
#include "stub/headroom.h"

/* With less memory left than this, there is no child. */
#define GUARD_LEAST_HEADROOM (8 * MIB)

struct guard {
	const struct headroom_files *limits;
	pid_t child; /* 0 for none */
	uint64_t next_look;
	uint64_t interval; /* call guard_allows() at least this often */
	bool has_struck;
};

/* Cheap unless a look is due. */
bool guard_allows(struct guard *guard);

/* Returns false. */
bool guard_explain(struct failure *failure);
