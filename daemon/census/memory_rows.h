/*
 * Gives every resident byte of a process a named row. What the readers claim is their objects, free
 * space and overhead. The rest goes by its mapping: a stack, a module's data, shared memory or a
 * file. Anonymous memory that is none of these is named by its runtime, or by what points to it.
 */
#pragma once

#include "census/analysis.h"

enum memory_part {
	PART_OBJECTS,
	PART_FREE,
	PART_OVERHEAD,
	PART_STACKS,
	PART_SHARED,
	PART_DATA,
	PART_FILES,
	PART_UNEXPLAINED,
	PART_COUNT,
};

extern const char *const memory_part_names[PART_COUNT];

struct memory_row {
	enum memory_part part;
	char *key;
	uint64_t resident, pss, swapped;
	uint64_t count; /* of objects, threads or mappings */
};

#define MEMORY_LIVE_STACKS "thread stacks"
#define MEMORY_ENDED_STACKS "stacks of ended threads"
#define MEMORY_ANONYMOUS "anonymous"

/* Lists of rows own their keys. They are in order by part, and then the largest first. */
GArray *memory_rows_create(void);

/* Their `resident` adds up to the image's RSS. It needs the image's bytes. */
GArray *memory_rows_find(const struct analysis *analysis);

void memory_row_merge(struct memory_row *sum, const struct memory_row *row);

/* Adds rows to those of the same part and key. */
void memory_rows_add(GArray *sum, const GArray *more);

/* NULL if there is none. */
const struct memory_row *memory_rows_look_up(const GArray *rows, enum memory_part part,
					     const char *key);

/* What a row costs: its share of the memory if processes share it, with what is swapped out. */
static inline uint64_t memory_row_cost(const struct memory_row *row, bool is_service)
{
	return (is_service && row->pss ? row->pss : row->resident) + row->swapped;
}
