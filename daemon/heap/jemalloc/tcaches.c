/*
 * Lists the objects in each thread's cache and in the explicit ones. They are free, yet their slabs
 * say in use. Every word of a thread's TLS is tried as the start of a cache, which is recognised by
 * its layout. "Old" means the layout before jemalloc 5.3.
 */
#include <inttypes.h>

#include "heap/jemalloc/internal.h"
#include "image/threads.h"

static bool find_used(const struct jemalloc *jemalloc, target_addr address, struct extent *extent)
{
	return tree_find_extent(jemalloc, address, extent) &&
	       extent->size_class < jemalloc->class_count;
}

/* What a cache holds, as it is read. */
struct entry {
	target_addr object;
	unsigned size_class;
};

struct search {
	struct jemalloc *jemalloc;
	GHashTable *seen;   /* the caches' addresses */
	GArray *entries;    /* of the cache that is being read */
	target_addr memory; /* where that keeps its stacks */
	bool are_abandoned; /* the caches are those of threads that are gone */
	GArray *abandoned;  /* the objects in such caches */
};

static void take_stack(struct search *search, target_addr head, uint64_t count, unsigned size_class)
{
	for (target_addr slot = head; count--; slot += TARGET_WORD) {
		struct entry entry = {image_word(search->jemalloc->image, slot), size_class};
		g_array_append_val(search->entries, entry);
	}
}

/* A cache's stacks are one object of jemalloc's own, unless they are in a base block. */
static void take_memory(struct jemalloc *jemalloc, target_addr address)
{
	struct extent extent;
	if (!find_used(jemalloc, address, &extent))
		return;
	if (!extent.is_slab) {
		ranges_add(jemalloc->stacks, extent.range);
		return;
	}
	address -= (address - extent.range.start) % jemalloc->class_sizes[extent.size_class];
	g_array_append_val(jemalloc->cached, address);
}

/* False if there is no cache at that address. */
static bool take_cache(struct search *search, target_addr cache)
{
	const struct jemalloc *jemalloc = search->jemalloc;
	const struct image *image = jemalloc->image;
	target_addr slow = image_word(image, cache), back = slow + TCACHE_SLOW_ARENA;
	if (slow - (cache - TARGET_PAGE) > 2 * TARGET_PAGE ||
	    !ranges_have(jemalloc->metadata, image_word(image, slow + TCACHE_SLOW_ARENA)))
		return false;
	while (image_word(image, back) != cache)
		if ((back += TARGET_WORD) >= slow + TCACHE_SLOW_MAX_SIZE)
			return false;
	search->memory = image_word(image, back - TARGET_WORD);

	struct cache_bin bin;
	target_addr at = cache + TCACHE_BINS;
	for (unsigned i = 0; jemalloc->class_sizes[i] <= TCACHE_LARGEST_CLASS && at != slow &&
			     image_read(image, at, &bin, sizeof(bin)) && bin.head;
	     i++, at += sizeof(bin))
		take_stack(search, bin.head, (uint16_t)(bin.empty - bin.head) / TARGET_WORD, i);
	return true;
}

/* The stacks lie one after another, so a bin's must end shortly after the one before. */
static bool read_old_bin(const struct jemalloc *jemalloc, target_addr at, target_addr stack_start,
			 struct old_cache_bin *bin)
{
	return image_read(jemalloc->image, at, bin, sizeof(*bin)) &&
	       bin->stack_end - stack_start - 1 < OLD_TCACHE_SMALL_STACK;
}

/* Returns the class after the last one that has a bin here. */
static unsigned take_old_bins(struct search *search, target_addr at, unsigned size_class,
			      target_addr stack_start)
{
	const struct jemalloc *jemalloc = search->jemalloc;
	struct old_cache_bin bin;
	for (; size_class < jemalloc->class_count && read_old_bin(jemalloc, at, stack_start, &bin);
	     size_class++, at += sizeof(bin)) {
		uint64_t size = MIN((uint64_t)bin.count * TARGET_WORD, bin.stack_end - stack_start);
		take_stack(search, bin.stack_end - size, size / TARGET_WORD, size_class);
		stack_start = bin.stack_end;
	}
	return size_class;
}

/* The place of the first large bin, which follows the small ones at a distance that varies. */
static target_addr find_old_large_bins(const struct jemalloc *jemalloc, target_addr from,
				       target_addr stack_start)
{
	struct old_cache_bin bin;
	for (target_addr at = from; at < from + OLD_TCACHE_MAX_GAP; at += TARGET_WORD)
		if (read_old_bin(jemalloc, at, stack_start, &bin) &&
		    bin.stack_end == stack_start + OLD_TCACHE_LARGE_STACK)
			return at;
	return 0;
}

/* A cache that has been switched off keeps its bins, and loses its arena. */
static bool has_old_arena(const struct jemalloc *jemalloc, target_addr from, target_addr large_bins,
			  unsigned small_count)
{
	uint64_t counters = align_up(sizeof(uint32_t) + small_count, TARGET_WORD);
	struct range fields = large_bins ? range_at(large_bins - counters - TARGET_WORD, 1)
					 : range_at(from, OLD_TCACHE_MAX_GAP);
	for (target_addr at = fields.start; at < fields.end; at += TARGET_WORD)
		if (ranges_have(jemalloc->metadata, image_word(jemalloc->image, at)))
			return true;
	return false;
}

static bool take_old_cache(struct search *search, target_addr cache)
{
	const struct jemalloc *jemalloc = search->jemalloc;
	struct old_cache_bin bin;
	target_addr bins = cache + OLD_TCACHE_BINS, at = bins;
	if (!image_read(jemalloc->image, bins, &bin, sizeof(bin)))
		return false;
	target_addr first_stack = bin.stack_end - OLD_TCACHE_SMALL_STACK, stack = first_stack;
	unsigned count = 0;
	for (; jemalloc->class_sizes[count] < SMALLEST_LARGE_CLASS; count++, at += sizeof(bin)) {
		if (!read_old_bin(jemalloc, at, stack, &bin))
			return false;
		stack = bin.stack_end;
	}
	target_addr large_bins = find_old_large_bins(jemalloc, at, stack);
	if (!has_old_arena(jemalloc, at, large_bins, count))
		return false;
	search->memory = first_stack;
	take_old_bins(search, bins, 0, first_stack);
	take_old_bins(search, large_bins, count, stack);
	return true;
}

/* All copies of jemalloc in a process have their caches side by side in each thread's TLS. */
static bool is_of_this_copy(const struct search *search)
{
	struct extent extent;
	for (guint i = 0; i < search->entries->len; i++)
		if (tree_find_extent(search->jemalloc,
				     g_array_index(search->entries, struct entry, i).object,
				     &extent))
			return true;
	return tree_find_extent(search->jemalloc, search->memory, &extent);
}

static bool is_free_in_slab(const struct jemalloc *jemalloc, const struct extent *extent,
			    target_addr object)
{
	uint64_t slot = (object - extent->range.start) / jemalloc->class_sizes[extent->size_class];
	target_addr word = extent->edata + EDATA_SLAB_BITMAP + slot / 64 * TARGET_WORD;
	return extent->is_slab && image_word(jemalloc->image, word) >> slot % 64 & 1;
}

static void keep_entries(struct search *search)
{
	struct jemalloc *jemalloc = search->jemalloc;
	target_addr stray = 0;
	bool has_stray = false;
	FOR_EACH_IN (const struct entry, entry, search->entries) {
		struct extent extent;
		if (!find_used(jemalloc, entry->object, &extent) ||
		    extent.size_class != entry->size_class ||
		    (!extent.is_slab && entry->object != extent.address)) {
			stray = stray ?: entry->object;
			has_stray = true;
		} else if (!search->are_abandoned) {
			g_array_append_val(jemalloc->cached, entry->object);
		} else if (!is_free_in_slab(jemalloc, &extent, entry->object)) {
			g_array_append_val(search->abandoned, entry->object);
		}
	}
	if (has_stray && !search->are_abandoned)
		reading_note_damage(
			jemalloc->reading, stray, "a bad free",
			"a thread cache holds %#" PRIx64 ", which is no object of its size", stray);
}

static bool take_once(struct search *search, target_addr cache)
{
	struct jemalloc *jemalloc = search->jemalloc;
	if (g_hash_table_contains(search->seen, GSIZE_TO_POINTER(cache)))
		return true;
	g_array_set_size(search->entries, 0);
	if (!(jemalloc->version->has_split_cache ? take_cache : take_old_cache)(search, cache))
		return false;
	if (is_of_this_copy(search)) {
		take_memory(jemalloc, search->memory);
		keep_entries(search);
	}
	g_hash_table_add(search->seen, GSIZE_TO_POINTER(cache));
	return true;
}

static void search_threads(struct search *search, const GArray *thread_pointers)
{
	const struct jemalloc *jemalloc = search->jemalloc;
	g_autoptr(GArray) blocks =
		threads_module_tls(jemalloc->image, thread_pointers, jemalloc->module);
	for (guint i = 0; i < blocks->len; i++)
		for (target_addr at = ranges_at(blocks, i).start; at < ranges_at(blocks, i).end;
		     at += TARGET_WORD)
			take_once(search, at);
}

/* Any anchor may be the table of explicit caches. */
static void search_table(struct search *search, target_addr table)
{
	struct range entries = range_at(table, TCACHES_COUNT * TARGET_WORD);
	for (target_addr at = entries.start; at < entries.end; at += TARGET_WORD) {
		target_addr cache = image_word(search->jemalloc->image, at);
		if (cache > TCACHES_NEEDS_NEW && !range_has(entries, cache) &&
		    !take_once(search, cache))
			return;
	}
}

/*
 * Adds the objects in the caches of threads that are gone, without duplicates: one that its thread
 * was giving back at a fork may have gone to another cache since.
 */
static void add_abandoned(GArray *cached, GArray *abandoned)
{
	g_autoptr(GArray) fresh = ARRAY_OF(target_addr);
	slab_cached_sort(abandoned);
	const target_addr *objects = (const target_addr *)abandoned->data;
	for (guint i = 0; i < abandoned->len; i++) {
		size_t next = slab_cached_search(cached, objects[i]);
		if ((i == 0 || objects[i] != objects[i - 1]) &&
		    (next == cached->len || g_array_index(cached, target_addr, next) != objects[i]))
			g_array_append_vals(fresh, &objects[i], 1);
	}
	if (fresh->len)
		slab_cached_sort(g_array_append_vals(cached, fresh->data, fresh->len));
}

void tcaches_read(struct jemalloc *jemalloc)
{
	const struct image *image = jemalloc->image;
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) entries = ARRAY_OF(struct entry);
	g_autoptr(GArray) abandoned = ARRAY_OF(target_addr);
	g_autoptr(GArray) live = threads_live_pointers(image);
	g_autoptr(GArray) gone = threads_gone_pointers(image);
	struct search search = {jemalloc, seen, entries, .abandoned = abandoned};
	search_threads(&search, live);
	for (guint i = 0; i < jemalloc->anchors->len; i++) {
		target_addr anchor = g_array_index(jemalloc->anchors, target_addr, i);
		if (!range_has(jemalloc->root, anchor))
			search_table(&search, image_word(image, anchor));
	}
	search.are_abandoned = true;
	search_threads(&search, gone);
	slab_cached_sort(jemalloc->cached);
	add_abandoned(jemalloc->cached, abandoned);
	ranges_normalise(jemalloc->stacks);
}
