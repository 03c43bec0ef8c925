/*
 * Reads the heaps of version 2, each of which belongs to a thread. The first block that another
 * thread frees in a full page goes on a list of the page's heap, and the page does not know of it
 * until its own thread next needs memory.
 */
#include <inttypes.h>

#include "heap/mimalloc/internal.h"
#include "heap/slab.h"

void heaps_add(struct mimalloc *mimalloc, target_addr heap, bool is_old)
{
	if (heap)
		g_hash_table_insert(mimalloc->heaps, GSIZE_TO_POINTER(heap),
				    GINT_TO_POINTER(is_old));
}

static target_addr find_list(const struct image *image, target_addr heap, bool is_old)
{
	if (!is_old)
		return heap + HEAP_DELAYED;
	/* The field before it is a size, and the one before that is NULL or a pointer. */
	target_addr list = heap + HEAP_OLD_DELAYED;
	return image_word(image, list - TARGET_WORD) - 1 < UINT32_MAX ? list : list + TARGET_WORD;
}

static bool is_block(const struct mimalloc *mimalloc, target_addr address)
{
	const struct page *page = pages_find(mimalloc, address);
	return page && address >= page->start && (address - page->start) % page->block_size == 0;
}

static target_addr next_block(const struct mimalloc *mimalloc, target_addr heap, target_addr list,
			      target_addr block)
{
	uint64_t link = image_word(mimalloc->image, block), keys[2];
	for (int older = 0; link && !is_block(mimalloc, link) && older <= 1; older++) {
		if (!image_read(mimalloc->image, list + HEAP_KEYS_DISTANCE - older * TARGET_WORD,
				keys, sizeof(keys)))
			break;
		target_addr next = link_unscramble(link, keys);
		if (next == heap || is_block(mimalloc, next))
			return next == heap ? 0 : next;
	}
	return link;
}

static void take_list(struct mimalloc *mimalloc, target_addr heap, target_addr list,
		      GHashTable *seen)
{
	for (target_addr block = image_word(mimalloc->image, list), last = list; block;
	     last = block, block = next_block(mimalloc, heap, list, block)) {
		bool fits = is_block(mimalloc, block);
		if (!fits || !g_hash_table_add(seen, GSIZE_TO_POINTER(block)))
			return reading_note_damage(mimalloc->reading, last,
						   fits ? "a double free" : "a write after free",
						   "a list of freed blocks %s at %#" PRIx64,
						   fits ? "repeats" : "breaks off", last);
		g_array_append_val(mimalloc->delayed, block);
	}
}

static void take_thread_data(const struct mimalloc *mimalloc, target_addr heap)
{
	struct range data = range_at(heap, THREAD_DATA_SIZE);
	if (heap % TARGET_PAGE == 0 && range_has(data, image_word(mimalloc->image, heap)) &&
	    !modules_find(mimalloc->image->modules, heap) && !pages_find(mimalloc, heap))
		take_overhead(mimalloc, data);
}

void heaps_read(struct mimalloc *mimalloc)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GHashTableIter each;
	g_hash_table_iter_init(&each, mimalloc->heaps);
	for (void *key, *is_old; g_hash_table_iter_next(&each, &key, &is_old);) {
		target_addr heap = GPOINTER_TO_SIZE(key);
		take_list(mimalloc, heap, find_list(mimalloc->image, heap, is_old), seen);
		take_thread_data(mimalloc, heap);
	}
	slab_cached_sort(mimalloc->delayed);
}
