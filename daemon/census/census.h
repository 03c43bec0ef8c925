/* A census: objects grouped by key. It owns its texts, so it outlives the analysis. */
#pragma once

#include "census/analysis.h"

struct census_row {
	const char *key; /* any bytes but NUL: it comes from the target */
	uint64_t total, count, max;
	uint64_t unreachable_total, unreachable_count;
	uint64_t items,
		guessed;   /* parts of the count: those in pools, and those named by a guess */
	uint64_t retained; /* 0 if it is not known, as for several keys together */
};

struct census {
	GArray *rows; /* struct census_row: the largest total first, then bytewise by key */
	GStringChunk *texts;
	bool has_retained;
	bool lacks_unreachable; /* it is from a file that does not have those figures */
};

struct census *census_create(void);
void census_destroy(struct census *census);
DEFINE_CLEANUP(census)

/* For a census made by hand or from a file: add rows, whose keys are copied, and then sort. */
void census_add(struct census *census, const struct census_row *row);
void census_sort(struct census *census);

static inline const struct census_row *census_row(const struct census *census, size_t index)
{
	return &g_array_index(census->rows, struct census_row, index);
}

/* How many allocations it has. */
static inline uint64_t census_row_objects(const struct census_row *row)
{
	return row->count - MIN(row->items, row->count);
}

/* Adds a row's objects to another's. */
void census_row_merge(struct census_row *into, const struct census_row *row);

/* Joins the rows that have the same key, and sorts them. */
void census_join_rows(struct census *census);

/* Adds another census's rows, and joins them. */
void census_add_all(struct census *census, const struct census *more);

/* NULL if it has no such key. It looks at every row. */
const struct census_row *census_find(const struct census *census, const char *key);

/* All rows as one, with no key. */
struct census_row census_sum(const struct census *census);
