/*
 * Lists the pages of version 3, from the map that leads from each slice to its page's record. The
 * map is found through a word of the module's data, and is known by its first entry, which points
 * to the map's own end.
 */
#include "heap/mimalloc/internal.h"

/* Offsets in mi_page_t. A record tells which it follows, as it must agree with its origin. */
static const struct record_layout {
	bool has_relative_start;
	unsigned keys, origin;
} layouts[] = {
	{.origin = 96},
	{.origin = 112, .keys = 56}, /* 3.2 and 3.3 */
	{.origin = 112, .keys = 64}, /* 3.0 and 3.1 */
	{.origin = 88, .has_relative_start = true},
	{.origin = 104, .keys = 56, .has_relative_start = true},
};

struct listing {
	struct mimalloc *mimalloc;
	GArray *arenas;
	GArray *taken;    /* ranges: the pages' */
	target_addr last; /* the record in the entry before */
	target_addr end;  /* of the last page */
	uint64_t budget;  /* of submaps, as a damaged map may have one many times */
};

static bool find_slices(const struct origin *origin, target_addr record, struct page *page)
{
	if (origin->kind == ORIGIN_ARENA) {
		page->range = range_at(origin->base + (uint64_t)origin->first_slice * SLICE_SIZE,
				       (uint64_t)origin->slice_count * SLICE_SIZE);
		return true;
	}
	/* In a mapping of its own the record comes first. Early versions do not note its size. */
	target_addr end = align_up(page->start + page->reserved * page->block_size, SLICE_SIZE);
	page->range = (struct range){record, MAX(end, origin->base + origin->size)};
	return origin->kind >= ORIGIN_SYSTEM && origin->kind < ORIGIN_ARENA && origin->base &&
	       origin->base <= record;
}

static bool read_page(const struct image *image, target_addr at, const struct record_layout *layout,
		      struct page *page)
{
	struct page_record record;
	struct origin origin;
	if (!image_read(image, at, &record, sizeof(record)) ||
	    !image_read(image, at + layout->origin, &origin, sizeof(origin)))
		return false;
	*page = (struct page){
		.start = layout->has_relative_start ? at + (record.start & UINT32_MAX) * TARGET_WORD
						    : record.start,
		.block_size = record.block_size,
		.reserved = record.reserved,
		.capacity = record.capacity,
		.used = record.used,
		.lists = {record.free, record.local_free, record.thread_free & ~THREAD_FREE_FLAGS},
		.list_end = at,
		.thread = record.thread & ~THREAD_FLAGS,
		.has_aligned = record.thread & THREAD_HAS_ALIGNED,
	};
	if (layout->keys && !(image_read(image, at + layout->keys, page->keys, KEYS_SIZE) &&
			      page->keys[0] > UINT32_MAX))
		return false;
	return find_slices(&origin, at, page) && page_is_sound(page);
}

/* 3.0.1 leaves the entries of a freed page as they were, so only an arena can vouch for one. */
static void list_page(struct listing *listing, target_addr slice, target_addr record)
{
	struct mimalloc *mimalloc = listing->mimalloc;
	const struct page_arena *arena = ranges_find_element(listing->arenas, slice);
	if (arena && arenas_slice_use(mimalloc->image, arena, slice) != SLICE_IS_GIVEN_OUT)
		return;
	struct page page;
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		/* A page is entered from its record's slice on, or from that of its first block. */
		if (read_page(mimalloc->image, record, &layouts[i], &page) &&
		    (slice == page.range.start || slice == align_down(page.start, SLICE_SIZE))) {
			g_array_append_val(mimalloc->pages, page);
			ranges_add(listing->taken, page.range);
			listing->end = page.range.end;
			return;
		}
	}
	if (arena)
		pages_list_lost(mimalloc, slice);
}

static void list_slices(struct listing *listing, target_addr submap, struct range slices)
{
	for (target_addr slice = slices.start; slice < slices.end; slice += SLICE_SIZE) {
		target_addr entry = submap + slice / SLICE_SIZE % SUBMAP_ENTRIES * TARGET_WORD;
		target_addr record = load_u64(image_bytes(listing->mimalloc->image, entry));
		if (record && record != listing->last && slice >= listing->end)
			list_page(listing, slice, record);
		listing->last = record;
	}
}

static void list_submap(struct listing *listing, uint64_t index, target_addr submap)
{
	const struct mimalloc *mimalloc = listing->mimalloc;
	struct range slices = range_at(index * SUBMAP_ENTRIES * SLICE_SIZE,
				       (uint64_t)SUBMAP_ENTRIES * SLICE_SIZE);
	bool is_there =
		submap % TARGET_PAGE == 0 && image_captured(mimalloc->image, submap, SUBMAP_SIZE);
	if (index && is_there && listing->budget) {
		listing->budget--;
		take_overhead(mimalloc, range_at(submap, SUBMAP_SIZE));
		list_slices(listing, submap, slices);
	} else if (index) {
		pages_list_lost(mimalloc, slices.start);
	} else if (is_there) {
		/* The first is cut short in 3.0. Only an arena that the program gave lies so low.
		 */
		FOR_EACH_IN (const struct page_arena, arena, listing->arenas)
			list_slices(listing, submap, range_common(arena->range, slices));
	}
}

static void list_map(struct listing *listing, struct range map)
{
	const struct image *image = listing->mimalloc->image;
	take_overhead(listing->mimalloc, (struct range){map.start, map.end + TARGET_PAGE});
	listing->end = 0;
	g_autoptr(GArray) touched = ranges_create();
	ranges_intersect(map, image->pages, touched);
	FOR_EACH_IN (const struct range, range, touched) {
		for (target_addr at = range->start; at < range->end; at += TARGET_WORD) {
			target_addr submap = load_u64(image_bytes(image, at));
			if (submap)
				list_submap(listing, (at - map.start) / TARGET_WORD, submap);
		}
	}
}

/* Whether the word at that address starts mi_page_map_memid, the map's origin. */
static bool is_noted(const struct mimalloc *mimalloc, target_addr at, struct range map)
{
	struct origin origin;
	return image_read(mimalloc->image, at, &origin, sizeof(origin)) &&
	       origin.kind == ORIGIN_SYSTEM &&
	       (!origin.size || origin.size - range_size(map) <= MAP_MAX_SIZE);
}

/* Its size follows from the bits of an address, of which an option may allow fewer. */
static GArray *find_maps(const struct mimalloc *mimalloc)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GArray *maps = ranges_create();
	FOR_EACH_DATA_WORD (at, mimalloc) {
		target_addr start = load_u64(image_bytes(mimalloc->image, at));
		if (!start || start % TARGET_PAGE)
			continue;
		struct range map = {start, image_word(mimalloc->image, start)};
		uint64_t size = range_size(map);
		const struct mapping *mapping = image_find_mapping(mimalloc->image, start);
		if (size >= TARGET_PAGE && size <= MAP_MAX_SIZE && !(size & (size - 1)) &&
		    mapping && mapping_is_anonymous(mapping) && is_noted(mimalloc, at, map) &&
		    g_hash_table_add(seen, GSIZE_TO_POINTER(start)))
			g_array_append_val(maps, map);
	}
	return maps;
}

bool page_map_read(struct mimalloc *mimalloc)
{
	g_autoptr(GArray) maps = find_maps(mimalloc);
	if (!maps->len)
		return false;
	g_autoptr(GArray) arenas = arenas_list(mimalloc);
	g_autoptr(GArray) taken = ranges_create();
	struct listing listing = {mimalloc, arenas, taken,
				  .budget = mimalloc->image->pages->len +
					    image_sent_size(mimalloc->image) / SUBMAP_SIZE};
	FOR_EACH_IN (const struct range, map, maps)
		list_map(&listing, *map);
	ranges_normalise(taken);
	arenas_read_around_pages(mimalloc, arenas, taken);
	return true;
}
