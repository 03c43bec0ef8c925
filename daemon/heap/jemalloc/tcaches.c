/* Each thread's cache, and the explicit ones. What they hold is free, yet its slab says in use. */
#include <inttypes.h>

#include "heap/jemalloc/internal.h"
#include "image/threads.h"

static bool find_used(const struct jemalloc *jemalloc, target_addr address, struct extent *extent)
{
	return tree_find_extent(jemalloc, address, extent) &&
	       extent->size_class < jemalloc->class_count;
}

static void take_stack(struct jemalloc *jemalloc, target_addr head, uint64_t count,
		       unsigned size_class)
{
	for (target_addr slot = head; count--; slot += TARGET_WORD) {
		target_addr object = image_word(jemalloc->image, slot);
		struct extent extent;
		if (!find_used(jemalloc, object, &extent) || extent.size_class != size_class ||
		    (!extent.is_slab && object != extent.address)) {
			reading_note_damage(jemalloc->reading, object, "a bad free",
					    "a thread cache holds %#" PRIx64
					    ", which is no object of its size",
					    object);
			return;
		}
		g_array_append_val(jemalloc->cached, object);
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
static bool take_cache(struct jemalloc *jemalloc, target_addr cache)
{
	const struct image *image = jemalloc->image;
	target_addr slow = image_word(image, cache), back = slow + TCACHE_SLOW_ARENA;
	if (slow - (cache - TARGET_PAGE) > 2 * TARGET_PAGE ||
	    !ranges_have(jemalloc->metadata, image_word(image, slow + TCACHE_SLOW_ARENA)))
		return false;
	while (image_word(image, back) != cache)
		if ((back += TARGET_WORD) >= slow + TCACHE_SLOW_MAX_SIZE)
			return false;
	take_memory(jemalloc, image_word(image, back - TARGET_WORD));

	struct cache_bin bin;
	target_addr at = cache + TCACHE_BINS;
	for (unsigned i = 0; jemalloc->class_sizes[i] <= TCACHE_LARGEST_CLASS && at != slow &&
			     image_read(image, at, &bin, sizeof(bin)) && bin.head;
	     i++, at += sizeof(bin))
		take_stack(jemalloc, bin.head, (uint16_t)(bin.empty - bin.head) / TARGET_WORD, i);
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
static unsigned take_old_bins(struct jemalloc *jemalloc, target_addr at, unsigned size_class,
			      target_addr stack_start)
{
	struct old_cache_bin bin;
	for (; size_class < jemalloc->class_count && read_old_bin(jemalloc, at, stack_start, &bin);
	     size_class++, at += sizeof(bin)) {
		uint64_t size = MIN((uint64_t)bin.count * TARGET_WORD, bin.stack_end - stack_start);
		take_stack(jemalloc, bin.stack_end - size, size / TARGET_WORD, size_class);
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

static bool take_old_cache(struct jemalloc *jemalloc, target_addr cache)
{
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
	take_memory(jemalloc, first_stack);
	take_old_bins(jemalloc, bins, 0, first_stack);
	take_old_bins(jemalloc, large_bins, count, stack);
	return true;
}

struct search {
	struct jemalloc *jemalloc;
	GHashTable *seen; /* the caches' addresses */
};

static bool take_once(struct search *search, target_addr cache)
{
	struct jemalloc *jemalloc = search->jemalloc;
	if (g_hash_table_contains(search->seen, GSIZE_TO_POINTER(cache)))
		return true;
	if (!(jemalloc->version->has_split_cache ? take_cache : take_old_cache)(jemalloc, cache))
		return false;
	g_hash_table_add(search->seen, GSIZE_TO_POINTER(cache));
	return true;
}

static void search_block(struct search *search, struct range block)
{
	for (target_addr at = block.start; at < block.end; at += TARGET_WORD)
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

void tcaches_read(struct jemalloc *jemalloc)
{
	const struct image *image = jemalloc->image;
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct search search = {jemalloc, seen};
	g_autoptr(GArray) blocks = threads_module_tls(image, jemalloc->module);
	for (guint i = 0; i < blocks->len; i++)
		search_block(&search, ranges_at(blocks, i));
	for (guint i = 0; i < jemalloc->anchors->len; i++) {
		target_addr anchor = g_array_index(jemalloc->anchors, target_addr, i);
		if (!range_has(jemalloc->root, anchor))
			search_table(&search, image_word(image, anchor));
	}
	slab_cached_sort(jemalloc->cached);
	ranges_normalise(jemalloc->stacks);
}
