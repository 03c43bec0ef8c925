/*
 * Finds what holds the anonymous memory that a program maps for itself. The kernel joins
 * neighbouring mappings, so one is taken to begin wherever a global or an object points to the
 * start of a page, and to end where the next begins. One that only another of them points to has
 * that one's holder.
 */
#pragma once

#include "census/analysis.h"

struct held_range {
	struct range range;
	char *holder;
};

/* Of the memory outside `known`. None if that is too little to be worth a scan of the heap. */
GArray *mapping_holders_find(const struct analysis *analysis, const GArray *known);
