/* Judges each object of a level against its claim, and makes the claims that follow from it. */
#pragma once

#include "names/spread.h"

/* A frontier_visitor, whose context is the struct spread. */
void visit_level(void *context, unsigned worker, const uint32_t *ids, size_t count);

/* Shares out the large arrays that the level's visits left. For the driving thread. */
void visit_large_arrays(struct spread *spread);
