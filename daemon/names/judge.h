/*
 * Decides what an object is, given what a pointer claims of it. The type must fit in the object,
 * and its pointer fields must be plausible (fit.h). A vtable overrules the claim with the real
 * class. An object that is larger than the type may be an array of it, a struct that contains it,
 * or the type with data after it.
 */
#pragma once

#include "names/typing.h"

enum {
	/* With less than this to spare, a type fills an object of any allocator. */
	JUDGE_SURE_SLACK = 16
};

struct verdict {
	const struct shape *shape; /* NULL if the claim does not hold */
	enum claim_evidence evidence;
};

/* It looks at the object and the types, and never at what other objects were taken for. */
struct verdict judge_claim(const struct node *node, struct verdict claim);
