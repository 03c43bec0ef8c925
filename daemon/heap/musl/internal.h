/* What the parts of the musl reader share. */
#pragma once

#include "heap/musl/layout.h"
#include "heap/reader.h"

/* Reports all groups whose records lie in these pages. */
void groups_walk(struct reading *reading, const GArray *areas);
