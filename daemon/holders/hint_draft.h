/*
 * What `heapcensus hints` has to say: the fields that hold much with no type, each with the types
 * that fit what it points to (names/fitting.h).
 */
#pragma once

#include "holders/forest.h"
#include "names/fitting.h"

struct drafted_field {
	const char *place;  /* one of the keys' texts */
	uint64_t targets;   /* how many objects it points to */
	uint64_t bytes;     /* of those, and of the untyped ones under them */
	size_t tried;       /* how many of the targets the types were tried on */
	GArray *fittings;   /* struct fitting: the best few that would be accepted as hints */
	bool can_be_hinted; /* a local variable or a union as a whole cannot */
};

/* The fields that hold at least `least` bytes, the largest first. */
GArray *hint_draft_fields(const struct forest *forest, uint64_t least);
