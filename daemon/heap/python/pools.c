/*
 * Reads pymalloc's heap (Objects/obmalloc.c): arenas of 1 MiB, cut into pools, each with blocks of
 * one size up to 512 bytes. From 3.12 on, each interpreter may have its own table of arenas. A
 * pool's blocks are in use unless they are on its free list or were never handed out.
 */
#include <inttypes.h>
#include <string.h>

#include "heap/python/internal.h"

enum {
	POOL_SIZE = 1 << 14,
	SMALL_POOL_SIZE = 1 << 12, /* in 3.9 */
	LEAST_ARENA_SIZE = 1 << 18,
	LARGEST_ARENA_SIZE = 1 << 21, /* in a build for huge pages */
	SIZE_STEP = 16,
	SIZE_CLASSES = 32,
	MAX_BLOCKS = POOL_SIZE / SIZE_STEP,
	MAX_ARENAS = 1 << 24,
	/* In an interpreter's struct _obmalloc_state, after two words for each class. */
	STATE_ARENAS = 2 * SIZE_CLASSES * TARGET_WORD,

	/* The radix tree that tells an arena's addresses from malloc's. */
	MAP_MIDDLE_SHIFT = 34,
	MAP_MIDDLE_LENGTH = 1 << 15,
	MAP_BOTTOM_SIZE = 1 << 17,
};

struct arena_object {
	target_addr address;   /* 0 if the entry is not in use */
	target_addr next_pool; /* pools from here on were never used */
	uint32_t free_pools, total_pools;
	target_addr free_list, next, previous;
};

struct pool_header {
	uint32_t count, padding;
	target_addr free_block, next, previous;
	uint32_t arena_index, size_class;
	uint32_t next_offset; /* blocks from here on were never used */
	uint32_t max_next_offset;
};

struct walk {
	struct python *python;
	GArray *arenas; /* struct arena_object */
};

static uint32_t pool_size_of(const struct python *python)
{
	return python->layout.minor == 9 ? SMALL_POOL_SIZE : POOL_SIZE;
}

/* One that does not start where a pool may has a pool less. */
static uint64_t arena_size_of(const struct python *python, const struct arena_object *arena)
{
	uint64_t pool_size = pool_size_of(python);
	return (arena->total_pools + (uint64_t)(arena->address % pool_size != 0)) * pool_size;
}

static struct pool_header header_at(const struct image *image, target_addr pool)
{
	struct pool_header header;
	memcpy(&header, image_bytes(image, pool), sizeof(header));
	return header;
}

static bool is_arena(const struct python *python, const struct arena_object *arena, uint32_t index)
{
	uint64_t pool_size = pool_size_of(python), size = arena_size_of(python, arena);
	target_addr first = align_up(arena->address, pool_size);
	return arena->address % TARGET_PAGE == 0 && size >= LEAST_ARENA_SIZE &&
	       size <= LARGEST_ARENA_SIZE && !(size & (size - 1)) &&
	       arena->next_pool % pool_size == 0 &&
	       arena->next_pool - first <= arena->total_pools * pool_size &&
	       image_captured(python->image, arena->address, size) &&
	       (arena->next_pool == first || header_at(python->image, first).arena_index == index);
}

/* Adds it if it is a table that is not known yet, which shows in its arena with index 0. */
static bool add_table(struct python *python, target_addr table)
{
	struct arena_object first;
	if (table % SIZE_STEP || table < TARGET_PAGE || range_has(python->module->range, table) ||
	    !image_read(python->image, table, &first, sizeof(first)) ||
	    !is_arena(python, &first, 0))
		return false;
	FOR_EACH_IN (const target_addr, known, python->arena_tables)
		if (image_word(python->image, *known) == first.address)
			return false;
	g_array_append_val(python->arena_tables, table);
	return true;
}

/* The pointer to the table is static, or at a place that changes with each release. */
static void find_table(struct python *python, struct range range, bool may_be_indirect)
{
	const struct image *image = python->image;
	g_autoptr(GArray) data = ranges_create();
	ranges_intersect(range, image->pages, data);
	FOR_EACH_IN (const struct range, part, data) {
		for (target_addr at = part->start; at + TARGET_WORD <= part->end;
		     at += TARGET_WORD) {
			target_addr word = load_u64(image_bytes(image, at));
			if (word && (add_table(python, word) ||
				     (may_be_indirect &&
				      add_table(python, image_word(image, word + STATE_ARENAS)))))
				return;
		}
	}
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
		else if (is_arena(python, &arena, index))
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
static bool take_pool(struct reading *reading, unsigned worker, target_addr pool,
		      uint32_t pool_size)
{
	struct pool_header header = header_at(reading->image, pool);
	if (!header.count) {
		reading_add_free(reading, worker, range_at(pool, pool_size));
		return true;
	}
	uint32_t size = (header.size_class + 1) * SIZE_STEP;
	uint32_t used = header.next_offset - sizeof(header);
	if (header.size_class >= SIZE_CLASSES || header.max_next_offset != pool_size - size ||
	    used > pool_size - sizeof(header) || used % size)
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
	target_addr end = pool + pool_size, rest = end - (end - block) % size;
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
	uint32_t pool_size = pool_size_of(walk->python);
	target_addr first = align_up(arena->address, pool_size);
	struct range before = {arena->address, first};
	struct range unused = {arena->next_pool,
			       arena->address + arena_size_of(walk->python, arena)};
	reading_add_overhead(reading, worker, before);
	reading_claim(reading, worker, before);
	for (target_addr pool = first; pool < arena->next_pool; pool += pool_size) {
		if (!take_pool(reading, worker, pool, pool_size)) {
			reading_note_damage(reading, pool, NULL,
					    "the pool at %#" PRIx64
					    " contradicts itself, and is not counted",
					    pool);
			continue;
		}

		reading_claim(reading, worker, range_at(pool, pool_size));
	}
	reading_add_free(reading, worker, unused);
	reading_claim(reading, worker, unused);
}

void pools_read(struct python *python)
{
	/* There is none before the interpreter starts, without the GIL, or under
	 * PYTHONMALLOC=malloc. */
	find_table(python, python->module->range, false);
	FOR_EACH_IN (const target_addr, interpreter, python->interpreters)
		if (!range_has(python->runtime, *interpreter))
			find_table(python, range_at(*interpreter, python->layout.interpreter_size),
				   true);
	g_autoptr(GArray) arenas = ARRAY_OF(struct arena_object);
	FOR_EACH_IN (const target_addr, table, python->arena_tables)
		list_arenas(python, *table, arenas);
	pool_run(python->reading->pool, arenas->len, take_arena, &(struct walk){python, arenas});
}

static object_id find_map_bottom(const struct python *python, struct range middle, size_t index)
{
	target_addr pointer = image_word(python->image, middle.start + index * TARGET_WORD);
	object_id bottom = pointer ? python_find(python, pointer) : NO_OBJECT;
	return bottom != NO_OBJECT &&
			       (python->roles[bottom] == ROLE_NONE ||
				python->roles[bottom] == ROLE_ALLOCATOR) &&
			       python_block(python, bottom).start == pointer &&
			       range_size(python_block(python, bottom)) >= MAP_BOTTOM_SIZE
		       ? bottom
		       : NO_OBJECT;
}

static void mark_map(struct python *python, target_addr first_arena)
{
	FOR_EACH_IN (const struct range, range, python->reading->heap->objects.large) {
		object_id id = python_find(python, range->start);
		if (id == NO_OBJECT || python->roles[id] != ROLE_NONE)
			continue;
		struct range middle = python_block(python, id);
		if (range_size(middle) / (MAP_MIDDLE_LENGTH * TARGET_WORD) != 1 ||
		    find_map_bottom(python, middle,
				    (first_arena >> MAP_MIDDLE_SHIFT) % MAP_MIDDLE_LENGTH) ==
			    NO_OBJECT)
			continue;
		python->roles[id] = ROLE_ALLOCATOR;
		for (size_t index = 0; index < MAP_MIDDLE_LENGTH; index++) {
			object_id bottom = find_map_bottom(python, middle, index);
			if (bottom != NO_OBJECT)
				python->roles[bottom] = ROLE_ALLOCATOR;
		}
	}
}

void pools_mark_tables(struct python *python)
{
	FOR_EACH_IN (const target_addr, table, python->arena_tables) {
		object_id id = python_find(python, *table);
		if (id != NO_OBJECT && python->roles[id] == ROLE_NONE)
			python->roles[id] = ROLE_ALLOCATOR;
		mark_map(python, image_word(python->image, *table));
	}
	/* From 3.13 on, a subinterpreter's struct _obmalloc_state is an allocation too. */
	FOR_EACH_IN (const struct range, range, python->reading->heap->objects.large) {
		object_id id = python_find(python, range->start);
		FOR_EACH_IN (const target_addr, table, python->arena_tables)
			if (id != NO_OBJECT && python->roles[id] == ROLE_NONE &&
			    image_word(python->image,
				       python_block(python, id).start + STATE_ARENAS) == *table)
				python->roles[id] = ROLE_ALLOCATOR;
	}
}
