/* How one census differs from another, key by key. */
#pragma once

#include "census/census.h"

struct difference_row {
	const char *key;
	int64_t total_change, count_change;
	int64_t objects_change; /* of the count without the items in pools */
	uint64_t total, count;  /* in the new census */
};

struct difference {
	GArray *rows; /* of the keys that changed: the largest growth first, then bytewise by key */
	struct difference_row sum; /* of all keys */
};

/* The censuses must outlive it. Rows of one census that have the same key count together. */
struct difference *difference_create(const struct census *old, const struct census *new);
void difference_destroy(struct difference *difference);
DEFINE_CLEANUP(difference)

static inline const struct difference_row *difference_row(const struct difference *difference,
							  size_t index)
{
	return &g_array_index(difference->rows, struct difference_row, index);
}

void difference_row_merge(struct difference_row *into, const struct difference_row *row);
