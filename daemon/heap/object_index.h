/*
 * Finds the object that holds an address. A two-level table leads to the address's zone of 2 MiB. A
 * zone with many objects has a bitmap of where they start, with running counts, so the id is a rank
 * query: one population count. A zone with few gets a binary search. Lookups come in random order
 * and cost mostly cache and TLB misses, so the bitmap is as coarse as the objects' alignment
 * allows.
 */
#pragma once

#include "base/big_array.h"
#include "base/bits.h"
#include "base/pool.h"
#include "heap/objects.h"

enum {
	INDEX_CELL_PLACES = 64,
	INDEX_ZONE_SHIFT = 21,
	INDEX_TABLE_SHIFT = 33,
	INDEX_ZONES_PER_TABLE = 1 << (INDEX_TABLE_SHIFT - INDEX_ZONE_SHIFT),
	INDEX_TABLES = 1 << (TARGET_ADDRESS_BITS - INDEX_TABLE_SHIFT),
};

struct __attribute__((packed)) index_cell {
	uint64_t starts;
	object_id started_before;
};

struct index_zone {
	struct index_cell *cells; /* NULL if there are few objects */
	object_id first, end;     /* the objects that reach into the zone */
	unsigned place_shift;     /* all of them are aligned to 1 << this */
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

static inline size_t object_index_place(const struct index_zone *zone, target_addr address)
{
	return (address & ((1 << INDEX_ZONE_SHIFT) - 1)) >> zone->place_shift;
}

/*
 * The end of the addresses that find an object. The word after it counts as its own unless another
 * starts there, since C allows a pointer to just past an object.
 */
static inline target_addr object_index_reach(const struct objects *objects, object_id id)
{
	return objects_address(objects, id) + align_down(objects_size(objects, id), TARGET_WORD) +
	       TARGET_WORD;
}

/* An id, with OBJECT_INTERIOR unless the address is its start; or NO_OBJECT. */
static inline uint32_t object_index_find(const struct object_index *index, target_addr address)
{
	if (!range_has(index->span, address))
		return NO_OBJECT;
	const struct index_zone *zone = object_index_zone(index, address);
	if (!zone->cells)
		return zone->first == zone->end ? NO_OBJECT
						: object_index_search(index, zone, address);
	size_t place = object_index_place(zone, address);
	const struct index_cell *cell = &zone->cells[place / INDEX_CELL_PLACES];
	/* The place's own bit goes to the top, and those after it fall off. */
	uint64_t starts = cell->starts << (INDEX_CELL_PLACES - 1 - place % INDEX_CELL_PLACES);
	object_id started = cell->started_before + bits_count(starts);
	if ((address & ((1 << zone->place_shift) - 1)) == 0 && (int64_t)starts < 0)
		return started - 1;
	if (started == zone->first || address >= object_index_reach(index->objects, started - 1))
		return NO_OBJECT;
	return (started - 1) | OBJECT_INTERIOR;
}

PREFETCHER object_index_prefetch(const struct object_index *index, target_addr address)
{
	if (!range_has(index->span, address))
		return;
	const struct index_zone *zone = object_index_zone(index, address);
	if (!zone->cells)
		return;
	const struct index_cell *cell =
		&zone->cells[object_index_place(zone, address) / INDEX_CELL_PLACES];
	PREFETCH(cell);
	PREFETCH((const char *)(cell + 1) - 1);
}
