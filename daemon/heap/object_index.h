/*
 * From an address to its object, in one cache miss. A directory leads to the address's zone. A zone
 * with many objects has a bit per word for where they start and what they cover, and a running
 * count of starts, so an id is a population count. A zone with few is searched.
 */
#pragma once

#include "base/big_array.h"
#include "base/pool.h"
#include "heap/objects.h"

enum {
	INDEX_CELL_SHIFT = 8,
	INDEX_ZONE_SHIFT = 21,
	INDEX_TABLE_SHIFT = 33,
	INDEX_CELLS_PER_ZONE = 1 << (INDEX_ZONE_SHIFT - INDEX_CELL_SHIFT),
	INDEX_ZONES_PER_TABLE = 1 << (INDEX_TABLE_SHIFT - INDEX_ZONE_SHIFT),
	INDEX_TABLES = 1 << (TARGET_ADDRESS_BITS - INDEX_TABLE_SHIFT),
};

struct index_cell {
	uint32_t starts, covered;
	object_id started_before;
};

struct index_zone {
	struct index_cell *cells; /* NULL if there are few objects */
	object_id first, end;     /* the objects that reach into the zone */
};

struct object_index {
	struct range span; /* no address outside this finds an object */
	struct index_zone **tables;
	const struct objects *objects;
	struct big_array cells;
};

void object_index_build(struct object_index *index, struct pool *pool,
			const struct objects *objects, object_id count);
void object_index_release(struct object_index *index);

G_GNUC_PURE uint32_t object_index_search(const struct object_index *index,
					 const struct index_zone *zone, target_addr address);

/* For an address within the span. */
static inline const struct index_zone *object_index_zone(const struct object_index *index,
							 target_addr address)
{
	return &index->tables[address >> INDEX_TABLE_SHIFT]
			     [(address >> INDEX_ZONE_SHIFT) % INDEX_ZONES_PER_TABLE];
}

/*
 * An id, with OBJECT_INTERIOR unless the address is its start; or NO_OBJECT. The word after an
 * object counts as its own unless another starts there, since C allows a pointer to just past it.
 */
static inline uint32_t object_index_find(const struct object_index *index, target_addr address)
{
	if (!range_has(index->span, address))
		return NO_OBJECT;
	const struct index_zone *zone = object_index_zone(index, address);
	if (!zone->cells)
		return zone->first == zone->end ? NO_OBJECT
						: object_index_search(index, zone, address);
	const struct index_cell *cell =
		&zone->cells[(address >> INDEX_CELL_SHIFT) % INDEX_CELLS_PER_ZONE];
	uint32_t bit = UINT32_C(1) << (address / TARGET_WORD % 32);
	if (!(cell->covered & bit))
		return NO_OBJECT;
	object_id id = cell->started_before + __builtin_popcount(cell->starts & (2 * bit - 1)) - 1;
	return (cell->starts & bit) && address % TARGET_WORD == 0 ? id : id | OBJECT_INTERIOR;
}

PREFETCHER object_index_prefetch(const struct object_index *index, target_addr address)
{
	if (!range_has(index->span, address))
		return;
	const struct index_zone *zone = object_index_zone(index, address);
	if (zone->cells)
		__builtin_prefetch(
			&zone->cells[(address >> INDEX_CELL_SHIFT) % INDEX_CELLS_PER_ZONE]);
}
