/*
 * Walks the extents in address order, through the leaves of the tree. An extent is a run of pages:
 * free, one large object, or a slab of small ones with a bitmap of the free slots. Workers share
 * the addresses in pieces.
 */
#include <inttypes.h>
#include <string.h>

#include "heap/jemalloc/internal.h"

enum {
	BYTES_PER_TASK = 8 << 20
};

struct walk {
	struct jemalloc *jemalloc;
	GArray *tasks;    /* ranges, each within one leaf */
	uint64_t padding; /* of a large extent, which lets its object start at a random place */
};

struct visit {
	const struct walk *walk;
	unsigned worker;
	size_t next_cached;
};

static bool is_large(const struct jemalloc *jemalloc, const struct extent *extent)
{
	return !extent->is_slab && extent->size_class < jemalloc->class_count;
}

static bool take_slab(struct visit *visit, const struct extent *extent)
{
	const struct jemalloc *jemalloc = visit->walk->jemalloc;
	uint64_t size = jemalloc->class_sizes[extent->size_class];
	uint64_t count = range_size(extent->range) / size, free[SLAB_MAX_REGIONS / 64];
	if (size >= SMALLEST_LARGE_CLASS || !count || count > SLAB_MAX_REGIONS)
		return false;
	memcpy(free, image_bytes(jemalloc->image, extent->edata + EDATA_SLAB_BITMAP), sizeof(free));
	unsigned free_count = 0;
	for (size_t i = 0; i < slab_bitmap_words(count); i++)
		free_count += free[i] ? bits_count(free[i]) : 0;
	if (free_count != extent->free_count)
		return false;

	struct slab slab = {extent->range.start, size, count, free};
	slab_add(jemalloc->reading, visit->worker, &slab, extent->range.end, jemalloc->cached,
		 &visit->next_cached);
	return true;
}

static bool take_large(struct visit *visit, const struct extent *extent)
{
	const struct jemalloc *jemalloc = visit->walk->jemalloc;
	struct reading *reading = jemalloc->reading;
	/* From 5.3.1 on it may be smaller than its class, and if profiled, of a small class. */
	struct range object =
		range_at(extent->address, MIN(jemalloc->class_sizes[extent->size_class],
					      range_size(extent->range) - visit->walk->padding));
	if (object.end > extent->range.end || !range_size(object))
		return false;
	size_t next = slab_cached_search(jemalloc->cached, object.start);
	if (ranges_have(jemalloc->stacks, object.start)) {
		reading_add_overhead(reading, visit->worker, extent->range);
	} else if (next < jemalloc->cached->len &&
		   g_array_index(jemalloc->cached, target_addr, next) == object.start) {
		reading_add_returnable(reading, visit->worker, extent->range);
	} else {
		reading_add_object(reading, visit->worker, object.start, range_size(object));
		reading_add_overhead(reading, visit->worker,
				     (struct range){extent->range.start, object.start});
		reading_add_overhead(reading, visit->worker,
				     (struct range){object.end, extent->range.end});
	}
	return true;
}

static bool ends_well(const struct jemalloc *jemalloc, const struct extent *extent)
{
	if (range_size(extent->range) == TARGET_PAGE)
		return true;
	target_addr last = tree_entry(jemalloc, extent->range.end - 1);
	return last && tree_edata(load_u64(image_bytes(jemalloc->image, last))) == extent->edata;
}

static bool take_extent(struct visit *visit, const struct extent *extent)
{
	const struct jemalloc *jemalloc = visit->walk->jemalloc;
	if (!ends_well(jemalloc, extent))
		return false;
	if (extent->size_class == jemalloc->class_count)
		reading_add_returnable(jemalloc->reading, visit->worker, extent->range);
	else if (!(extent->is_slab ? take_slab : take_large)(visit, extent))
		return false;
	reading_claim(jemalloc->reading, visit->worker, extent->range);
	return true;
}

static void walk_task(void *context, unsigned worker, size_t task)
{
	const struct walk *walk = context;
	const struct jemalloc *jemalloc = walk->jemalloc;
	struct range range = ranges_at(walk->tasks, task);
	struct visit visit = {walk, worker, slab_cached_search(jemalloc->cached, range.start)};
	const uint8_t *entries = image_bytes(jemalloc->image, tree_entry(jemalloc, range.start));
	target_addr damaged = 0;
	for (target_addr page = range.start, next; page < range.end; page = next) {
		uint64_t entry = load_u64(entries + (page - range.start) / TARGET_PAGE *
							    jemalloc->shape->entry_size);
		struct extent extent;
		next = page + TARGET_PAGE;
		if (!tree_edata(entry))
			continue;
		/* An extent belongs to the task that has its first page. */
		if (tree_read_extent(jemalloc, entry, &extent) && range_has(extent.range, page) &&
		    (extent.range.start == page ? take_extent(&visit, &extent)
						: extent.range.start < range.start))
			next = extent.range.end;
		else
			damaged = damaged ?: page;
	}
	if (damaged)
		reading_note_damage(jemalloc->reading, damaged, NULL,
				    "its record of the pages at %#" PRIx64
				    " makes no sense, so their objects are not counted",
				    damaged);
}

/* The option cache_oblivious pads every large extent or none, and most of them show which. */
static uint64_t find_padding(const struct walk *walk)
{
	const struct jemalloc *jemalloc = walk->jemalloc;
	FOR_EACH_IN (const struct range, range, walk->tasks) {
		for (target_addr page = range->start; page < range->end; page += TARGET_PAGE) {
			struct extent extent;
			if (!tree_find_extent(jemalloc, page, &extent) ||
			    !is_large(jemalloc, &extent))
				continue;
			uint64_t size = range_size(extent.range);
			uint64_t class_size = jemalloc->class_sizes[extent.size_class];
			if (class_size < SMALLEST_LARGE_CLASS)
				continue;
			if (extent.address % TARGET_PAGE || size > class_size)
				return TARGET_PAGE;
			if (size == SMALLEST_LARGE_CLASS ||
			    size - TARGET_PAGE <= jemalloc->class_sizes[extent.size_class - 1])
				return 0;
		}
	}
	return 0;
}

void extents_walk(struct jemalloc *jemalloc)
{
	g_autoptr(GArray) coverage = tree_coverage(jemalloc);
	g_autoptr(GArray) tasks = ranges_cut(coverage, BYTES_PER_TASK);
	struct walk walk = {jemalloc, tasks, 0};
	walk.padding = find_padding(&walk);
	pool_run(jemalloc->reading->pool, tasks->len, walk_task, &walk);
}
