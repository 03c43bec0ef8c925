/*
 * Reads pymalloc's heap: arenas of 1 MiB, cut into pools, each with blocks of one size up to 512
 * bytes. It finds the table of arenas in the interpreter's data. A pool's blocks are in use unless
 * they are on its free list or were never handed out.
 */
#include <inttypes.h>
#include <string.h>

#include "heap/python/internal.h"

enum {
	MAX_BLOCKS = PY_POOL_SIZE / PY_SIZE_STEP,
	MAX_ARENAS = 1 << 24
};

struct walk {
	struct python *python;
	GArray *arenas; /* struct arena_object */
};

static struct pool_header header_at(const struct image *image, target_addr pool)
{
	struct pool_header header;
	memcpy(&header, image_bytes(image, pool), sizeof(header));
	return header;
}

static bool is_arena(const struct image *image, const struct arena_object *arena, uint32_t index)
{
	target_addr first = align_up(arena->address, PY_POOL_SIZE);
	uint32_t pools = PY_ARENA_SIZE / PY_POOL_SIZE - (first != arena->address);
	return arena->address % TARGET_PAGE == 0 && arena->total_pools == pools &&
	       arena->next_pool % PY_POOL_SIZE == 0 &&
	       arena->next_pool - first <= (uint64_t)pools * PY_POOL_SIZE &&
	       image_captured(image, arena->address, PY_ARENA_SIZE) &&
	       (arena->next_pool == first || header_at(image, first).arena_index == index);
}

/* The variable `arenas` is static, so it is found by what it points to: the arena with index 0. */
static target_addr find_table(const struct python *python)
{
	const struct image *image = python->image;
	struct range module = python->module->range;
	g_autoptr(GArray) data = ranges_create();
	ranges_intersect(module, image->pages, data);
	FOR_EACH_IN (const struct range, range, data) {
		for (target_addr at = range->start; at < range->end; at += TARGET_WORD) {
			target_addr table = load_u64(image_bytes(image, at));
			struct arena_object first;
			if (table % PY_SIZE_STEP == 0 && table > TARGET_PAGE &&
			    !range_has(module, table) &&
			    image_read(image, table, &first, sizeof(first)) &&
			    is_arena(image, &first, 0))
				return table;
		}
	}
	return 0;
}

/* The table's length is static too. Its unused entries form a list, which has only one end. */
static void list_arenas(const struct python *python, target_addr table, GArray *arenas)
{
	struct arena_object arena;
	unsigned ends = 0;
	for (uint32_t index = 0; index < MAX_ARENAS && ends < 2; index++) {
		if (!image_read(python->image, table + (uint64_t)index * sizeof(arena), &arena,
				sizeof(arena)))
			return;
		if (!arena.address)
			ends += !arena.next;
		else if (is_arena(python->image, &arena, index))
			g_array_append_val(arenas, arena);
		else if (index & (index - 1))
			continue;
		else
			return; /* the table doubles when it grows, so here it may end */
		if (!arena.address && arena.next && (arena.next - table) % sizeof(arena))
			return;
	}
}

/* Returns how many there are, or -1 if the list is broken. */
static int mark_free_blocks(const struct image *image, target_addr pool,
			    const struct pool_header *header, uint32_t size, bool *is_free)
{
	int count = 0;
	for (target_addr block = header->free_block; block; count++) {
		uint64_t offset = block - pool - sizeof(*header);
		if (offset >= header->next_offset - sizeof(*header) || (uint32_t)offset % size ||
		    is_free[(uint32_t)offset / size])
			return -1;
		is_free[(uint32_t)offset / size] = true;
		block = load_u64(image_bytes(image, block));
	}
	return count;
}

/* False if it is damaged. */
static bool take_pool(struct reading *reading, unsigned worker, target_addr pool)
{
	struct pool_header header = header_at(reading->image, pool);
	if (!header.count) {
		reading_add_free(reading, worker, range_at(pool, PY_POOL_SIZE));
		return true;
	}
	uint32_t size = (header.size_class + 1) * PY_SIZE_STEP;
	uint32_t used = header.next_offset - sizeof(header);
	if (header.size_class >= PY_SIZE_CLASSES || header.max_next_offset != PY_POOL_SIZE - size ||
	    used > PY_POOL_SIZE - sizeof(header) || used % size)
		return false;
	bool is_free[MAX_BLOCKS] = {false};
	int free_count = mark_free_blocks(reading->image, pool, &header, size, is_free);
	int in_use = (int)(used / size) - free_count;
	/* One block may be half allocated or half freed, and is then right either way. */
	if (free_count < 0 || (uint32_t)in_use - header.count + 1 > 2)
		return false;

	target_addr block = pool + sizeof(header);
	for (uint32_t i = 0; i < used / size; i++, block += size) {
		if (is_free[i])
			reading_add_free(reading, worker, range_at(block, size));
		else
			reading_add_object(reading, worker, block, size);
	}
	target_addr end = pool + PY_POOL_SIZE, rest = end - (end - block) % size;
	reading_add_overhead(reading, worker, range_at(pool, sizeof(header)));
	reading_add_free(reading, worker, (struct range){block, rest});
	reading_add_overhead(reading, worker, (struct range){rest, end});
	return true;
}

/* Python gives back only whole arenas, so all of the free space in one is pinned. */
static void take_arena(void *context, unsigned worker, size_t task)
{
	const struct walk *walk = context;
	struct reading *reading = walk->python->reading;
	const struct arena_object *arena = &g_array_index(walk->arenas, struct arena_object, task);
	target_addr first = align_up(arena->address, PY_POOL_SIZE);
	struct range before = {arena->address, first};
	struct range unused = {arena->next_pool, arena->address + PY_ARENA_SIZE};
	reading_add_overhead(reading, worker, before);
	reading_claim(reading, worker, before);
	for (target_addr pool = first; pool < arena->next_pool; pool += PY_POOL_SIZE) {
		if (!take_pool(reading, worker, pool)) {
			reading_note_damage(reading, pool, NULL,
					    "the pool at %#" PRIx64
					    " contradicts itself, and is not counted",
					    pool);
			continue;
		}

		reading_claim(reading, worker, range_at(pool, PY_POOL_SIZE));
	}
	reading_add_free(reading, worker, unused);
	reading_claim(reading, worker, unused);
}

void pools_read(struct python *python)
{
	/* There is none before the interpreter starts, or under PYTHONMALLOC=malloc. */
	target_addr table = python->arena_table = find_table(python);
	if (!table)
		return;
	g_autoptr(GArray) arenas = ARRAY_OF(struct arena_object);
	list_arenas(python, table, arenas);

	pool_run(python->reading->pool, arenas->len, take_arena, &(struct walk){python, arenas});
}

static object_id find_map_bottom(const struct heap *heap, object_id middle, size_t index)
{
	object_id bottom =
		heap_find_start(heap, load_u64(heap_bytes(heap, middle) + index * TARGET_WORD));
	return bottom != NO_OBJECT && heap_size(heap, bottom) >= PY_MAP_BOTTOM_SIZE ? bottom
										    : NO_OBJECT;
}

void pools_mark_tables(struct python *python)
{
	const struct heap *heap = python->reading->heap;
	object_id table = heap_find_start(heap, python->arena_table);
	if (table == NO_OBJECT)
		return;
	python->roles[table] = ROLE_ALLOCATOR;
	size_t first_arena = (image_word(heap->image, python->arena_table) >> PY_MAP_MIDDLE_SHIFT) %
			     PY_MAP_MIDDLE_LENGTH;
	FOR_EACH_IN (const struct range, range, heap->objects.large) {
		object_id middle = heap_find_start(heap, range->start);
		if (range_size(*range) / (PY_MAP_MIDDLE_LENGTH * TARGET_WORD) != 1 ||
		    heap->flags[middle] & OBJECT_UNCOUNTED || python->roles[middle] != ROLE_NONE ||
		    find_map_bottom(heap, middle, first_arena) == NO_OBJECT)
			continue;
		python->roles[middle] = ROLE_ALLOCATOR;
		for (size_t index = 0; index < PY_MAP_MIDDLE_LENGTH; index++) {
			object_id bottom = find_map_bottom(heap, middle, index);
			if (bottom != NO_OBJECT && python->roles[bottom] == ROLE_NONE)
				python->roles[bottom] = ROLE_ALLOCATOR;
		}
	}
}
