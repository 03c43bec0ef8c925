/*
 * Finds the objects that two roots hold alike, where the forest's choice says little. A rival is a
 * pointer from another root's tree that is as good as the one by which the object hangs.
 *
 * If both are typed, the object is merely shared. If not, either may be left over, so the object is
 * in doubt, with all that hangs from it and the rest of the structure that it is part of.
 */
#pragma once

#include "holders/forest.h"

/* Adds to the doubt in the forest's descents. Sharing is looked for only if that is asked. */
void rivals_find(struct forest *forest, bool wants_shared);
