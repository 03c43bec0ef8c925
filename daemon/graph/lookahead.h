/*
 * Prefetching for linked lists, where a walk knows only its next object and so misses the cache at
 * each step. One object in 64 is made a milestone. Beforehand, scouts follow the pointers from each
 * milestone to the next, many interleaved so that their misses overlap, and record the objects on
 * that route. A walk that comes to a milestone prefetches its whole route. A wrong route costs
 * time, but changes no result.
 */
#pragma once

#include "graph/edges.h"

enum {
	LOOKAHEAD_NARROW = 16,    /* a level with more objects has enough misses to overlap */
	LOOKAHEAD_CELL_SHIFT = 6, /* each cell of ids has one milestone */
};

/* A zeroed struct has no routes. */
struct lookahead {
	struct lookahead_route *routes; /* per cell */
	struct lookahead_worker *per_worker;
	unsigned workers;
};

/* From the milestones that are not yet `reached`. Routes past `max_bytes` are left out. */
void lookahead_build(struct lookahead *lookahead, struct pool *pool, const struct edges *edges,
		     const uint8_t *reached, object_id count, uint64_t max_bytes);
void lookahead_release(struct lookahead *lookahead);

/* Its place in the cell is hashed, or a list of every second object might have none. */
static inline object_id lookahead_milestone(uint32_t cell)
{
	return cell << LOOKAHEAD_CELL_SHIFT | cell * 0x9e3779b9 >> (32 - LOOKAHEAD_CELL_SHIFT);
}

static inline bool lookahead_is_milestone(object_id id)
{
	return id == lookahead_milestone(id >> LOOKAHEAD_CELL_SHIFT);
}

/* A walk's own table, with an entry of `size` bytes per object. */
struct lookahead_table {
	const void *entries;
	size_t size;
};

void lookahead_load(const struct lookahead *lookahead, const struct edges *edges,
		    object_id milestone, const struct lookahead_table *tables);

/* On a walk's visit: loads the edges of what is to come, and its entries in tables up to a NULL. */
static inline void lookahead_prefetch(const struct lookahead *lookahead, const struct edges *edges,
				      const object_id *ids, size_t count,
				      const struct lookahead_table *tables)
{
	for (size_t i = 0; lookahead->routes && count <= LOOKAHEAD_NARROW && i < count; i++)
		if (lookahead_is_milestone(ids[i]))
			lookahead_load(lookahead, edges, ids[i], tables);
}

#define LOOKAHEAD_TABLE(table)                                                                     \
	{                                                                                          \
		table, sizeof(*(table))                                                            \
	}
#define LOOKAHEAD_TABLES(...) ((const struct lookahead_table[]){__VA_ARGS__, {0}})
