/* Names objects of no known type by the field that holds them: "via" it, or further "under" it. */
#pragma once

#include "names/variables.h"

/* Leaves each unnamed object in STATUS_OWNED with a SHAPE_OWNED, or in a state with no shape. */
void owners_assign(struct typing *typing, const struct variables *variables);

/* For an object in STATUS_OWNED. */
bool owners_is_direct(uint32_t state);
