/*
 * Accounts for the rest of the arenas: the large reservations from which version 2 takes segments,
 * and version 3 pages. What is given back to an arena stays resident until it is purged. The
 * module's data has the arenas' records, or pointers to them.
 */
#include "heap/mimalloc/internal.h"

static bool has_bit(const struct image *image, target_addr bitmap, uint64_t index)
{
	return image_word(image, bitmap + index / 64 * TARGET_WORD) >> index % 64 & 1;
}

/* The bitmap of used blocks, if a version 2 arena has these fields at that address; else 0. */
static target_addr read_segment_arena(const struct image *image, target_addr at,
				      struct segment_arena *arena)
{
	enum {
		MAX_BLOCKS = 1 << 20
	};
	if (!image_read(image, at, arena, sizeof(*arena)) || arena->block_count - 1 >= MAX_BLOCKS ||
	    arena->bitmap_words != (arena->block_count + 63) / 64 ||
	    !image_find_mapping(image, arena->start))
		return 0;
	for (target_addr field = at; field < at + SEGMENT_ARENA_MAX_SIZE; field += TARGET_WORD) {
		target_addr bitmap = image_word(image, field) - arena->bitmap_words * TARGET_WORD;
		if (range_has(range_at(field + TARGET_WORD, 8 * TARGET_WORD), bitmap))
			return bitmap;
	}
	return 0;
}

static void take_segment_arena(struct mimalloc *mimalloc, target_addr at, const GArray *segments,
			       GArray *arenas)
{
	const struct image *image = mimalloc->image;
	struct segment_arena arena;
	target_addr used = read_segment_arena(image, at, &arena);
	struct range whole = range_at(arena.start, arena.block_count * SEGMENT_ALIGNMENT);
	if (!used || ranges_common_size(arenas, whole))
		return;
	ranges_add(arenas, whole);
	ranges_normalise(arenas);
	g_autoptr(GArray) rest = ranges_create();
	for (uint64_t i = 0; i < arena.block_count; i++) {
		struct range block =
			range_at(arena.start + i * SEGMENT_ALIGNMENT, SEGMENT_ALIGNMENT);
		if (has_bit(image, used, i) && !ranges_have(segments, block.start) &&
		    image_resident_size(image, block))
			pages_list_lost(mimalloc, block.start);
		else
			ranges_subtract(block, segments, rest);
	}
	FOR_EACH_IN (const struct range, range, rest)
		take_returnable(mimalloc, *range);
}

static bool could_start_arena(uint64_t word)
{
	return word && word % SEGMENT_ALIGNMENT == 0 && word < TARGET_ADDRESS_END;
}

void arenas_read_around_segments(struct mimalloc *mimalloc, GArray *taken)
{
	const struct image *image = mimalloc->image;
	g_autoptr(GArray) arenas = ranges_create();
	FOR_EACH_DATA_WORD (at, mimalloc) {
		uint64_t word = load_u64(image_bytes(image, at));
		if (could_start_arena(word))
			take_segment_arena(mimalloc, at, taken, arenas);
		else if (word && word % TARGET_PAGE == 0 &&
			 image_captured(image, word, TARGET_PAGE))
			/* Once the room in the data is used up, a record gets a mapping. */
			for (target_addr field = word; field < word + SEGMENT_ARENA_MAX_SIZE / 4;
			     field += TARGET_WORD)
				if (could_start_arena(image_word(image, field)))
					take_segment_arena(mimalloc, field, taken, arenas);
	}
	g_array_append_vals(taken, arenas->data, arenas->len);
}

static bool read_page_arena(const struct image *image, target_addr start, struct page_arena *arena)
{
	target_addr counts = start + ARENA_SLICE_COUNT;
	counts += image_word(image, counts) < ARENA_MIN_SLICES ? TARGET_WORD : 0;
	uint64_t slice_count = image_word(image, counts);
	arena->range = range_at(start, slice_count * SLICE_SIZE);
	arena->own_slices = image_word(image, counts + TARGET_WORD);
	if (slice_count < ARENA_MIN_SLICES || slice_count > ARENA_MAX_SLICES ||
	    arena->own_slices - 1 >= slice_count || start >= TARGET_ADDRESS_END)
		return false;
	uint64_t chunks = pool_tasks_for(slice_count, BITMAP_CHUNK_BITS);
	for (target_addr field = counts; field < start + ARENA_MAX_SIZE; field += TARGET_WORD) {
		target_addr bitmap = image_word(image, field);
		if (!range_has(range_at(start + 1, ARENA_MAX_SIZE), bitmap))
			continue;
		/* It ends where the next one starts. */
		arena->free_bits =
			image_word(image, field + TARGET_WORD) - chunks * BITMAP_CHUNK_BITS / 8;
		return image_word(image, bitmap) == chunks &&
		       arena->free_bits - bitmap < TARGET_PAGE;
	}
	return false;
}

GArray *arenas_list(const struct mimalloc *mimalloc)
{
	GArray *arenas = ARRAY_OF(struct page_arena);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	FOR_EACH_DATA_WORD (at, mimalloc) {
		target_addr start = load_u64(image_bytes(mimalloc->image, at));
		struct page_arena arena;
		if (start && start % SLICE_SIZE == 0 &&
		    read_page_arena(mimalloc->image, start, &arena) &&
		    g_hash_table_add(seen, GSIZE_TO_POINTER(start)))
			g_array_append_val(arenas, arena);
	}
	g_array_sort(arenas, ranges_compare);
	return arenas;
}

static bool is_meta_page(const struct image *image, target_addr slice)
{
	struct origin origin;
	/* A secure build puts a guard page first. */
	for (target_addr at = slice; at <= slice + TARGET_PAGE; at += TARGET_PAGE)
		if (image_read(image, at + META_PAGE_ORIGIN, &origin, sizeof(origin)) &&
		    origin.kind == ORIGIN_ARENA &&
		    origin.base + (uint64_t)origin.first_slice * SLICE_SIZE == slice)
			return true;
	return false;
}

enum slice_use arenas_slice_use(const struct image *image, const struct page_arena *arena,
				target_addr slice)
{
	uint64_t index = (slice - arena->range.start) / SLICE_SIZE;
	if (has_bit(image, arena->free_bits, index))
		return SLICE_IS_FREE;
	return index < arena->own_slices || is_meta_page(image, slice) ? SLICE_HAS_RECORDS
								       : SLICE_IS_GIVEN_OUT;
}

/* One that is given out, and yet in no page, is left unexplained. */
static void take_slice(struct mimalloc *mimalloc, const struct page_arena *arena, target_addr slice)
{
	enum slice_use use = arenas_slice_use(mimalloc->image, arena, slice);
	if (use != SLICE_IS_GIVEN_OUT)
		(use == SLICE_IS_FREE ? take_returnable
				      : take_overhead)(mimalloc, range_at(slice, SLICE_SIZE));
}

void arenas_read_around_pages(struct mimalloc *mimalloc, const GArray *arenas, const GArray *pages)
{
	FOR_EACH_IN (const struct page_arena, arena, arenas) {
		g_autoptr(GArray) rest = ranges_create();
		g_autoptr(GArray) touched = ranges_create();
		ranges_subtract(arena->range, pages, rest);
		FOR_EACH_IN (const struct range, range, rest)
			ranges_intersect(*range, mimalloc->image->pages, touched);
		target_addr slice = 0;
		FOR_EACH_IN (const struct range, range, touched)
			for (slice = MAX(slice, align_down(range->start, SLICE_SIZE));
			     slice < range->end; slice += SLICE_SIZE)
				take_slice(mimalloc, arena, slice);
	}
}
