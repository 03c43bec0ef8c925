#include "heap/object_index.h"

#include <string.h>

#define ZONE_SIZE (UINT64_C(1) << INDEX_ZONE_SHIFT)

enum {
	/* Up to this many objects in a zone are searched, since its cells take 48 KiB. */
	FEW_OBJECTS = 64,
	MAX_CELLS = ZONE_SIZE / TARGET_WORD / INDEX_CELL_PLACES,
};

/* Stands in for every table that has no objects, so that a lookup needs no check for one. */
static struct index_zone empty_table[INDEX_ZONES_PER_TABLE];

struct filling {
	struct object_index *index;
	GArray *zones; /* the addresses of those with cells */
	size_t cells_taken;
};

static void clear_tables(struct object_index *index)
{
	for (size_t i = 0; i < INDEX_TABLES; i++) {
		if (index->tables[i] != empty_table)
			g_free(index->tables[i]);
		index->tables[i] = empty_table;
	}
}

static struct index_zone *zone_at(struct object_index *index, target_addr address)
{
	struct index_zone **table = &index->tables[address >> INDEX_TABLE_SHIFT];
	if (*table == empty_table)
		*table = g_new0(struct index_zone, INDEX_ZONES_PER_TABLE);
	return &(*table)[(address >> INDEX_ZONE_SHIFT) % INDEX_ZONES_PER_TABLE];
}

static void divide_into_zones(struct object_index *index, object_id count, GArray *crowded)
{
	const struct objects *objects = index->objects;
	target_addr zone = 0;
	for (object_id first = 0; first < count; zone += ZONE_SIZE) {
		zone = MAX(zone, align_down(objects_address(objects, first), ZONE_SIZE));
		object_id end = objects_search(objects, first, count, zone + ZONE_SIZE);
		*zone_at(index, zone) = (struct index_zone){.first = first, .end = end};
		if (end - first > FEW_OBJECTS)
			g_array_append_val(crowded, zone);
		first = object_index_reach(objects, end - 1) > zone + ZONE_SIZE ? end - 1 : end;
	}
}

static unsigned find_place_shift(const struct objects *objects, object_id first, object_id end)
{
	enum {
		WIDEST = 64
	};
	target_addr all = WIDEST;
	for (object_id id = first; id < end; id++)
		all |= objects_address(objects, id);
	return __builtin_ctzll(all);
}

static void fill_zone(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	struct filling *filling = context;
	const struct objects objects = *filling->index->objects;
	target_addr start = g_array_index(filling->zones, target_addr, task);
	struct index_zone zone = *zone_at(filling->index, start);
	object_id started = zone.first + (objects_address(&objects, zone.first) < start);
	zone.place_shift = find_place_shift(&objects, started, zone.end);
	size_t cell_count = (ZONE_SIZE >> zone.place_shift) / INDEX_CELL_PLACES, current = 0;
	zone.cells = (struct index_cell *)filling->index->cells.data +
		     __atomic_fetch_add(&filling->cells_taken, cell_count, __ATOMIC_RELAXED);
	*zone_at(filling->index, start) = zone;

	memset(zone.cells, 0, cell_count * sizeof(*zone.cells));
	uint64_t starts = 0;
	for (object_id id = started; id < zone.end; id++) {
		size_t place = object_index_place(&zone, objects_address(&objects, id));
		starts &= -(uint64_t)(place / INDEX_CELL_PLACES == current);
		starts |= UINT64_C(1) << place % INDEX_CELL_PLACES;
		current = place / INDEX_CELL_PLACES;
		zone.cells[current].starts = starts;
	}
	for (size_t i = 0; i < cell_count; i++) {
		zone.cells[i].started_before = started;
		started += bits_count(zone.cells[i].starts);
	}
}

void object_index_build(struct object_index *index, struct pool *pool,
			const struct objects *objects, object_id count)
{
	if (!index->tables)
		index->tables = g_new0(struct index_zone *, INDEX_TABLES);
	clear_tables(index);
	index->objects = objects;
	index->span = (struct range){0};
	if (count)
		index->span = (struct range){objects_address(objects, 0),
					     object_index_reach(objects, count - 1)};

	g_autoptr(GArray) crowded = ARRAY_OF(target_addr);
	divide_into_zones(index, count, crowded);
	big_array_reserve(&index->cells,
			  (size_t)crowded->len * MAX_CELLS * sizeof(struct index_cell));
	pool_run(pool, crowded->len, fill_zone, &(struct filling){index, crowded, 0});
}

void object_index_release(struct object_index *index)
{
	if (index->tables)
		clear_tables(index);
	g_free(index->tables);
	big_array_release(&index->cells);
}

uint32_t object_index_search(const struct object_index *index, const struct index_zone *zone,
			     target_addr address)
{
	object_id after = objects_search(index->objects, zone->first, zone->end, address + 1);
	if (after == zone->first || address >= object_index_reach(index->objects, after - 1))
		return NO_OBJECT;
	return (after - 1) |
	       (address == objects_address(index->objects, after - 1) ? 0 : OBJECT_INTERIOR);
}
