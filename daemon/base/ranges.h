/* Sets of addresses, kept as a GArray of struct range. */
#pragma once

#include <glib.h>

#include "base/address.h"
#include "base/array.h"

GArray *ranges_create(void);

/* Appends it, or lengthens the last range if that ends where it starts. Empty ones are dropped. */
void ranges_add(GArray *ranges, struct range range);

/* Orders by start, for sorting. */
int ranges_compare(const void *a, const void *b);
/* The same for addresses, or structs that begin with one. */
int ranges_compare_addresses(const void *a, const void *b);

/* In a sorted array of structs that begin with a range: the one that has the address, or NULL. */
void *ranges_find_element(GArray *sorted, target_addr address);

static inline struct range ranges_at(const GArray *ranges, size_t index)
{
	return g_array_index(ranges, struct range, index);
}

/* Sorts the ranges and joins those that touch. The functions below need that. */
void ranges_normalise(GArray *ranges);

/* The index of the first range that ends after the address, or the number of ranges. */
size_t ranges_search(const GArray *ranges, target_addr address);
bool ranges_have(const GArray *ranges, target_addr address);
bool ranges_hold(const GArray *ranges, target_addr address, uint64_t size);
uint64_t ranges_common_size(const GArray *ranges, struct range range);

/* These append the parts of `range` that the set covers, and that it does not. */
void ranges_intersect(struct range range, const GArray *ranges, GArray *common);
void ranges_subtract(struct range range, const GArray *ranges, GArray *rest);

/* The same addresses, cut at each multiple of a power of two: tasks for the pool. */
GArray *ranges_cut(const GArray *ranges, uint64_t power_of_two);
