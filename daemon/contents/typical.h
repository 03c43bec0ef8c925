/*
 * Picks the objects that best stand for many. It groups them by their path and by which words hold
 * pointers, lines the groups up with the largest first, and takes those that lie at even distances
 * along all their bytes. So each group, and each size, is picked about as often as its share of the
 * memory.
 */
#pragma once

#include "census/analysis.h"

/*
 * The object_id of `count` of the selected objects, or of all if there are fewer. `selected` has a
 * byte per object.
 */
GArray *typical_pick(struct analysis *analysis, const uint8_t *selected, unsigned count);
