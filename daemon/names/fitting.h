/*
 * Finds the types that a hint could give to a field, by trying each struct of the right size on
 * some of the untyped objects that the field points to.
 */
#pragma once

#include "names/name.h"

struct fitting {
	char *meaning;      /* what follows the place in a hint: "= session * offset 16" */
	unsigned fits;      /* how many of the objects agree with it */
	unsigned confirmed; /* how many of those have a pointer or a text that bears it out */
};

/* `pointers` are the field's values. The best come first. Not while workers run. */
GArray *fitting_types(const struct names *names, const target_addr *pointers, size_t count);

/* Whether the line is a hint that the target's debug information accepts. */
bool fitting_is_hint(const struct names *names, const char *line);
