/*
 * Finds the memory that each arena cuts into chunks. The main arena's starts at sbrk_base. Any
 * other has a chain of aligned heaps, which is followed back from the one with its top chunk. The
 * sizes must add up to the arena's own count.
 */
#include <inttypes.h>

#include "heap/glibc/internal.h"

GArray *regions_loose_pages(const struct glibc *glibc)
{
	const struct image *image = glibc->image;
	g_autoptr(GArray) untaken = ranges_create();
	FOR_EACH_IN (const struct mapping, mapping, image->mappings) {
		const struct module *module = modules_find(image->modules, mapping->range.start);
		if (mapping->contents != MAPPING_SENT || mapping->shared)
			continue;
		/* The kernel joins .bss with what follows, and fills holes between segments. */
		struct range range = mapping->range;
		if (module && module->range.end <= range.end)
			range.start = module->range.end;
		ranges_subtract(range, glibc->taken, untaken);
	}
	GArray *pages = ranges_create();
	for (guint i = 0; i < untaken->len; i++)
		ranges_intersect(ranges_at(untaken, i), image->pages, pages);
	return pages;
}

/* HEAP_MAX_SIZE, and four huge pages of either size under the tunable glibc.malloc.hugetlb. */
static const uint64_t heap_alignments[] = {64 << 20, 8 << 20, UINT64_C(4) << 30};

enum {
	MAX_HEAPS = 1 << 20,
	MAX_HEAP_INFO_SIZE = 64
};

static bool add_region(struct glibc *glibc, struct range whole, struct region region)
{
	if (region.range.start >= region.range.end ||
	    (region.range.start | region.range.end) % CHUNK_ALIGNMENT ||
	    !image_captured(glibc->image, region.range.start, range_size(region.range)) ||
	    ranges_common_size(glibc->taken, whole))
		return false;
	g_array_append_val(glibc->regions, region);
	ranges_add(glibc->taken, whole);
	ranges_normalise(glibc->taken);
	return true;
}

static bool read_heap_info(const struct glibc *glibc, target_addr heap, const struct arena *arena,
			   struct heap_info *info)
{
	return heap % TARGET_PAGE == 0 && image_read(glibc->image, heap, info, sizeof(*info)) &&
	       info->arena == arena->address && info->size <= info->writable_size &&
	       info->writable_size < TARGET_ADDRESS_END;
}

static target_addr find_last_heap(const struct glibc *glibc, const struct arena *arena)
{
	struct heap_info info;
	for (size_t i = 0; i < G_N_ELEMENTS(heap_alignments); i++) {
		target_addr heap = align_down(arena->top, heap_alignments[i]);
		if (read_heap_info(glibc, heap, arena, &info) && arena->top - heap < info.size)
			return heap;
	}
	return 0;
}

static bool add_heaps(struct glibc *glibc, const struct arena *arena)
{
	/* The arena follows its first heap's header, whose size differs between versions. */
	uint64_t info_size = arena->address % TARGET_PAGE, total = 0;
	struct heap_info info;
	for (target_addr heap = find_last_heap(glibc, arena); heap; heap = info.previous) {
		if (info_size > MAX_HEAP_INFO_SIZE || glibc->regions->len == MAX_HEAPS ||
		    !read_heap_info(glibc, heap, arena, &info))
			return false;
		target_addr first = heap + info_size;
		if (first == arena->address)
			first = align_up(first + glibc->layout.top + ARENA_END, CHUNK_ALIGNMENT);
		struct region region = {.range = {first, heap + info.size},
					.top = arena->top,
					.arena_flag = CHUNK_NON_MAIN_ARENA};
		if (!add_region(glibc, range_at(heap, info.writable_size), region))
			return false;
		struct range header = {heap, first};
		struct range trimmed = {heap + info.size, heap + info.writable_size};
		reading_add_overhead(glibc->reading, 0, header);
		reading_claim(glibc->reading, 0, header);
		reading_add_returnable(glibc->reading, 0, trimmed);
		reading_claim(glibc->reading, 0, trimmed);
		total += info.size;
	}
	return total == arena->system_memory;
}

static bool add_main_region(struct glibc *glibc, const struct arena *arena, struct range range)
{
	range.start = align_up(range.start, CHUNK_ALIGNMENT);
	return add_region(glibc, range, (struct region){.range = range, .top = arena->top});
}

/* Returns how many bytes the piece of the main arena that starts there has, or 0. */
static uint64_t add_piece(struct glibc *glibc, const struct arena *arena, target_addr start,
			  uint64_t *budget)
{
	uint64_t available;
	target_addr first = align_up(start, CHUNK_ALIGNMENT);
	if (!image_captured(glibc->image, first, CHUNK_MIN_SIZE) ||
	    !image_view_from(glibc->image, first, &available))
		return 0;
	struct region region = {.range = range_at(first, available), .top = arena->top};
	target_addr end = chunks_follow(glibc, &region, first, budget);
	return end && add_main_region(glibc, arena, (struct range){start, end}) ? end - start : 0;
}

/* Once brk() has failed, the main arena goes on in mappings, and keeps no list of them. */
static bool add_scattered_main(struct glibc *glibc, const struct arena *arena)
{
	uint64_t budget = 2 * image_sent_size(glibc->image) / CHUNK_MIN_SIZE;
	uint64_t total = add_piece(glibc, arena, glibc->parameters.sbrk_base, &budget);
	g_autoptr(GArray) loose = regions_loose_pages(glibc);
	FOR_EACH_IN (const struct range, range, loose)
		for (target_addr page = align_up(range->start, TARGET_PAGE); page < range->end;
		     page += TARGET_PAGE)
			if (!image_word(glibc->image, page + CHUNK_PREVIOUS_SIZE) &&
			    !ranges_have(glibc->taken, page))
				total += add_piece(glibc, arena, page, &budget);
	return total == arena->system_memory;
}

static bool add_main(struct glibc *glibc, const struct arena *arena)
{
	if (!arena->system_memory)
		return true;
	if (arena->is_scattered)
		return add_scattered_main(glibc, arena);
	/* Not by the top chunk's size, which is the first thing that an overflow hits. */
	target_addr start = glibc->has_parameters
				    ? glibc->parameters.sbrk_base
				    : arena->top - arena->system_memory +
					      (image_word(glibc->image, arena->top + CHUNK_SIZE) &
					       ~CHUNK_FLAGS);
	if (!add_main_region(glibc, arena, range_at(start, arena->system_memory)))
		return false;
	/* A static program's heap starts wherever its TLS ends. */
	struct range padding = {start, align_up(start, CHUNK_ALIGNMENT)};
	reading_add_overhead(glibc->reading, 0, padding);
	reading_claim(glibc->reading, 0, padding);
	return true;
}

void regions_find(struct glibc *glibc)
{
	/* The main arena last, since it may have to be searched for in what the others leave. */
	for (guint i = glibc->arenas->len; i-- > 0;) {
		const struct arena *arena = &g_array_index(glibc->arenas, struct arena, i);
		if (!(i ? add_heaps : add_main)(glibc, arena))
			reading_note_damage(glibc->reading, arena->address, NULL,
					    "the memory of the arena at %#" PRIx64
					    " does not add up",
					    arena->address);
	}
	G_STATIC_ASSERT(offsetof(struct region, range) == 0);
	g_array_sort(glibc->regions, ranges_compare);
}

struct region *regions_holding(const struct glibc *glibc, target_addr address)
{
	return ranges_find_element(glibc->regions, address);
}
