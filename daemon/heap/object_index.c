#include "heap/object_index.h"

#include <string.h>

#define ZONE_SIZE (UINT64_C(1) << INDEX_ZONE_SHIFT)

/* Up to this many objects in a zone are searched, since its cells would take 96 KiB. */
enum {
	FEW_OBJECTS = 64,
	WORDS_PER_CELL = 32
};

/* Stands in for every table that has no objects, so that a lookup needs no check for one. */
static struct index_zone empty_table[INDEX_ZONES_PER_TABLE];

struct filling {
	const struct object_index *index;
	GArray *zones; /* the addresses of those with cells */
};

/* With the word after it. */
static struct range cover_of(const struct objects *objects, object_id id)
{
	return range_at(objects_address(objects, id),
			align_down(objects_size(objects, id), TARGET_WORD) + TARGET_WORD);
}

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
		*zone_at(index, zone) = (struct index_zone){NULL, first, end};
		if (end - first > FEW_OBJECTS)
			g_array_append_val(crowded, zone);
		first = cover_of(objects, end - 1).end > zone + ZONE_SIZE ? end - 1 : end;
	}
}

static void cover_words(struct index_cell *cells, size_t word, size_t end)
{
	size_t cell = word / WORDS_PER_CELL, last = (end - 1) / WORDS_PER_CELL;
	uint32_t bits = UINT32_MAX << word % WORDS_PER_CELL;
	for (; cell < last; cell++, bits = UINT32_MAX)
		cells[cell].covered |= bits;
	cells[last].covered |=
		bits & UINT32_MAX >> (WORDS_PER_CELL - 1 - (end - 1) % WORDS_PER_CELL);
}

static void fill_zone(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	const struct filling *filling = context;
	const struct objects objects = *filling->index->objects;
	struct range range = range_at(g_array_index(filling->zones, target_addr, task), ZONE_SIZE);
	const struct index_zone zone = *object_index_zone(filling->index, range.start);
	struct index_cell *cells = memset(zone.cells, 0, INDEX_CELLS_PER_ZONE * sizeof(*cells));

	for (object_id id = zone.first; id < zone.end; id++) {
		struct range cover = cover_of(&objects, id), part = range_common(cover, range);
		size_t word = (part.start - range.start) / TARGET_WORD;
		cells[word / WORDS_PER_CELL].starts |= (uint32_t)(cover.start == part.start)
						       << word % WORDS_PER_CELL;
		cover_words(cells, word, (part.end - range.start) / TARGET_WORD);
	}
	object_id started = zone.first + (objects_address(&objects, zone.first) < range.start);
	for (size_t i = 0; i < INDEX_CELLS_PER_ZONE; i++) {
		cells[i].started_before = started;
		started += __builtin_popcount(cells[i].starts);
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
					     cover_of(objects, count - 1).end};

	g_autoptr(GArray) crowded = g_array_new(FALSE, FALSE, sizeof(target_addr));
	divide_into_zones(index, count, crowded);
	struct index_cell *cells = big_array_reserve(
		&index->cells, (size_t)crowded->len * INDEX_CELLS_PER_ZONE * sizeof(*cells));
	for (size_t i = 0; i < crowded->len; i++)
		zone_at(index, g_array_index(crowded, target_addr, i))->cells =
			cells + i * INDEX_CELLS_PER_ZONE;
	pool_run(pool, crowded->len, fill_zone, &(struct filling){index, crowded});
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
	if (after == zone->first)
		return NO_OBJECT;
	struct range cover = cover_of(index->objects, after - 1);
	if (address >= cover.end)
		return NO_OBJECT;
	return (after - 1) | (address == cover.start ? 0 : OBJECT_INTERIOR);
}
