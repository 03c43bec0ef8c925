/* Divides the memory that no reader claims into TLS, stacks, globals and the rest. */
#pragma once

#include "graph/roots.h"

/* Appends to the roots' areas, and fills in their stacks. */
void root_areas_find(struct roots *roots, const struct heap *heap);
