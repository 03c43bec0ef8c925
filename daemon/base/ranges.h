/* Sets of addresses, kept as a GArray of struct range. */
#pragma once

#include <glib.h>

#include "base/address.h"

GArray *ranges_create(void);
void ranges_add(GArray *ranges, struct range range);

static inline struct range ranges_at(const GArray *ranges, size_t index)
{
	return g_array_index(ranges, struct range, index);
}

/* Sorts the ranges and joins those that touch. The functions below need that. */
void ranges_normalise(GArray *ranges);

/* The index of the first range that ends after the address, or the number of ranges. */
size_t ranges_search(const GArray *ranges, target_addr address);
bool ranges_have(const GArray *ranges, target_addr address);
uint64_t ranges_common_size(const GArray *ranges, struct range range);

/* Appends to `rest` the parts of `range` that the set does not cover. */
void ranges_subtract(struct range range, const GArray *ranges, GArray *rest);
