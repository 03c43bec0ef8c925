/*
 * What a programmer expects to see of a standard library's types, beyond the pointers that the
 * rules of types/rules/ leave: a string's text, a container's size, a reference count.
 */
#pragma once

#include "types/instance.h"

/* Where the characters lie, if it is a string of C++ or Rust. */
bool library_values_string(struct catalog *catalog, struct type *type,
			   const struct instance *instance, uint64_t at, struct range *text);

enum {
	LIBRARY_MAX_FIGURES = 2
};

struct library_figure {
	const char *name; /* "size", "strong" */
	uint64_t value;
};

/* Returns how many figures the type has. */
unsigned library_values_figures(struct catalog *catalog, struct type *type,
				const struct instance *instance, uint64_t at,
				struct library_figure figures[LIBRARY_MAX_FIGURES]);
