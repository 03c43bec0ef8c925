/*
 * Cuts each page into objects and free space. A block is free if it is on one of the page's three
 * lists, waits for its thread (heaps.c), or lies beyond those that the page has set up so far.
 */
#include <inttypes.h>
#include <string.h>

#include "heap/mimalloc/internal.h"
#include "heap/slab.h"
#include "image/threads.h"

enum {
	PAGES_PER_TASK = 128
};

struct walk {
	const struct mimalloc *mimalloc;
	const GArray *gone; /* thread pointers */
};

bool page_is_sound(const struct page *page)
{
	return page->range.start < page->range.end && page->range.end < TARGET_ADDRESS_END &&
	       page->reserved && page->capacity <= page->reserved && page->used <= page->capacity &&
	       page->block_size && page->block_size < TARGET_ADDRESS_END &&
	       (page->start | page->block_size) % TARGET_WORD == 0 &&
	       range_holds(page->range, page->start, page->reserved * page->block_size) &&
	       (page->reserved == 1 || range_size(page->range) <= UINT32_MAX);
}

void pages_note_lost(const struct mimalloc *mimalloc, target_addr address)
{
	reading_note_damage(mimalloc->reading, address, NULL,
			    "its record of the pages at %#" PRIx64
			    " makes no sense, so their objects are not counted",
			    address);
}

/* A thread that a fork left behind may have been half way through a change, and stays so. */
static bool is_left_behind(const struct walk *walk, const struct page *page)
{
	FOR_EACH_IN (const target_addr, thread, walk->gone)
		if (*thread == page->thread)
			return true;
	return false;
}

/* The fast paths change a list and then the count, and only the page's own thread takes them. */
static bool may_be_in_fast_path(const struct image *image, const struct page *page)
{
	FOR_EACH_IN (const struct thread, thread, image->threads)
		if (thread->registers[CPU_THREAD_POINTER] == page->thread)
			return !cpu_is_in_system_call(thread->registers);
	return false;
}

static target_addr next_block(const struct image *image, const struct page *page, target_addr block)
{
	uint64_t link = load_u64(image_bytes(image, block));
	/* A build for Valgrind has keys, and plain links. */
	if (G_LIKELY(!are_keys(page->keys)) || !link || range_has(page->range, link))
		return link;
	link = link_unscramble(link, page->keys);
	return link == page->list_end ? 0 : link;
}

/*
 * 3.0.1 forgets that a page has over-aligned objects when its thread gives it up, and then links
 * such an object by the address that the program had.
 */
static bool mark_free(struct slab *slab, target_addr address)
{
	enum {
		OVER_ALIGNED = 32
	};
	return slab_mark_free(slab, address) ||
	       (address % OVER_ALIGNED == 0 &&
		slab_mark_free(slab, address - (address - slab->start) % slab->slot_size));
}

static void mark_free_blocks(const struct walk *walk, const struct page *page, struct slab *slab)
{
	const struct mimalloc *mimalloc = walk->mimalloc;
	/* Nothing counts the blocks that other threads have freed, and there may be many. */
	slab_prefetch(mimalloc->image, slab,
		      page->capacity - (page->lists[THREAD_FREE_LIST] ? 0 : page->used));
	uint32_t count = 0;
	target_addr last = page->start, broken = 0;
	for (int list = 0; !broken && list < LIST_COUNT; list++) {
		for (broken = page->lists[list]; broken && mark_free(slab, broken);
		     broken = next_block(mimalloc->image, page, last)) {
			count += list != THREAD_FREE_LIST;
			last = broken;
		}
	}
	int excess = (int)(count + page->used - page->capacity);
	if ((!broken &&
	     (!excess || (ABS(excess) == 1 && may_be_in_fast_path(mimalloc->image, page)))) ||
	    is_left_behind(walk, page))
		return;
	bool repeats =
		range_has(page->range, broken) && !((broken - page->start) % page->block_size);
	reading_note_damage(
		mimalloc->reading, last, repeats ? "a double free" : "a write after free",
		"a list of freed blocks %s at %#" PRIx64, repeats ? "repeats" : "breaks off", last);
}

/* Returns whether it has any object. */
static bool take_blocks(const struct walk *walk, unsigned worker, const struct page *page,
			struct range blocks, size_t *next_delayed)
{
	const struct mimalloc *mimalloc = walk->mimalloc;
	uint64_t free[PAGE_MAX_BLOCKS / 64];
	memset(free, 0, slab_bitmap_words(page->capacity) * sizeof(free[0]));
	struct slab slab = {page->start, page->block_size, page->capacity, free};
	mark_free_blocks(walk, page, &slab);
	return slab_add(mimalloc->reading, worker, &slab, blocks.end, mimalloc->delayed,
			next_delayed);
}

/* The same for a page of one block, which may be larger than a slab can be. */
static bool take_single(const struct mimalloc *mimalloc, unsigned worker, const struct page *page,
			struct range block)
{
	const GArray *delayed = mimalloc->delayed, *mirrored = mimalloc->image->mirrored;
	size_t next = slab_cached_search(delayed, block.start);
	if (!page->used || page->lists[THREAD_FREE_LIST] ||
	    (next < delayed->len && g_array_index(delayed, target_addr, next) == block.start)) {
		reading_add_returnable(mimalloc->reading, worker, block);
		return false;
	}
	/* For a huge alignment, version 2 makes the part before the object inaccessible. */
	size_t last = ranges_search(mirrored, block.end - 1);
	target_addr start = block.start;
	if (page->has_aligned && last < mirrored->len &&
	    ranges_at(mirrored, last).start < block.end)
		start = MAX(start, ranges_at(mirrored, last).start);
	reading_add_overhead(mimalloc->reading, worker, (struct range){block.start, start});
	reading_add_object(mimalloc->reading, worker, start, block.end - start);
	return true;
}

static void take_page(const struct walk *walk, unsigned worker, const struct page *page,
		      size_t *next_delayed)
{
	const struct mimalloc *mimalloc = walk->mimalloc;
	struct reading *reading = mimalloc->reading;
	struct range blocks = range_at(page->start, page->capacity * page->block_size);
	if (page->reserved > 1 &&
	    !image_captured(mimalloc->image, blocks.start, range_size(blocks)))
		return pages_note_lost(mimalloc, page->range.start);
	bool is_used = page->reserved > 1 ? take_blocks(walk, worker, page, blocks, next_delayed)
					  : take_single(mimalloc, worker, page, blocks);
	target_addr end = page->start + page->reserved * page->block_size;
	if (is_used) {
		reading_add_free(reading, worker, (struct range){blocks.end, end});
		reading_add_overhead(reading, worker,
				     (struct range){page->range.start, blocks.start});
		reading_add_overhead(reading, worker, (struct range){end, page->range.end});
	} else {
		reading_add_returnable(reading, worker,
				       (struct range){page->range.start, blocks.start});
		reading_add_returnable(reading, worker,
				       (struct range){blocks.end, page->range.end});
	}
	reading_claim(reading, worker, page->range);
}

static void walk_task(void *context, unsigned worker, size_t task)
{
	const struct walk *walk = context;
	const GArray *pages = walk->mimalloc->pages;
	const struct page *page = &g_array_index(pages, struct page, task * PAGES_PER_TASK);
	const struct page *end = page + MIN(PAGES_PER_TASK, pages->len - task * PAGES_PER_TASK);
	size_t next_delayed = slab_cached_search(walk->mimalloc->delayed, page->range.start);
	for (; page < end; page++)
		take_page(walk, worker, page, &next_delayed);
}

void pages_walk(struct mimalloc *mimalloc)
{
	g_autoptr(GArray) gone = threads_gone_pointers(mimalloc->image);
	FOR_EACH_IN (const struct page, page, mimalloc->pages)
		mimalloc->has_canaries |= are_keys(page->keys);
	pool_run(mimalloc->reading->pool, pool_tasks_for(mimalloc->pages->len, PAGES_PER_TASK),
		 walk_task, &(struct walk){mimalloc, gone});
}
