/* Lists the spans in address order from the page map, and then cuts them into objects. */
#include <inttypes.h>
#include <string.h>

#include "heap/tcmalloc/internal.h"

enum {
	SPANS_PER_TASK = 512
};

struct walk {
	struct tcmalloc *tcmalloc;
	GArray *spans;      /* struct span */
	uint64_t next_page; /* after the last of them */
};

static target_addr map_entry(const struct tcmalloc *tcmalloc, uint64_t page)
{
	if (page >= TARGET_ADDRESS_END >> TCMALLOC_PAGE_SHIFT)
		return 0;
	target_addr slot = tcmalloc->root + (page >> MAP_LEAF_BITS) * TARGET_WORD;
	target_addr leaf = load_u64(image_bytes(tcmalloc->image, slot));
	return leaf ? image_word(tcmalloc->image, leaf + page % (1 << MAP_LEAF_BITS) * TARGET_WORD)
		    : 0;
}

static struct range span_range(const struct span *span)
{
	return range_at(span->first_page << TCMALLOC_PAGE_SHIFT,
			span->page_count << TCMALLOC_PAGE_SHIFT);
}

bool spans_find(const struct tcmalloc *tcmalloc, target_addr address, struct span *span)
{
	target_addr record = map_entry(tcmalloc, address >> TCMALLOC_PAGE_SHIFT);
	return image_read(tcmalloc->image, record, span, sizeof(*span)) &&
	       range_has(span_range(span), address);
}

static bool list_span(struct walk *walk, uint64_t page, target_addr record)
{
	struct tcmalloc *tcmalloc = walk->tcmalloc;
	struct span span;
	if (!image_read(tcmalloc->image, record, &span, sizeof(span)) || span.first_page != page ||
	    page + span.page_count <= page ||
	    (span.page_count > 1 && map_entry(tcmalloc, page + span.page_count - 1) != record))
		return false;
	g_array_append_val(walk->spans, span);
	ranges_add(tcmalloc->metadata, range_at(record, sizeof(span)));
	walk->next_page = page + span.page_count;
	return true;
}

static void note_lost_pages(const struct tcmalloc *tcmalloc, target_addr address)
{
	reading_note_damage(tcmalloc->reading, address, NULL,
			    "its record of the pages at %#" PRIx64
			    " makes no sense, so their objects are not counted",
			    address);
}

/* False if it is no leaf. */
static bool list_leaf(struct walk *walk, uint64_t first_page, target_addr leaf)
{
	struct tcmalloc *tcmalloc = walk->tcmalloc;
	if (!image_captured(tcmalloc->image, leaf, MAP_LEAF_SIZE))
		return false;
	ranges_add(tcmalloc->metadata, range_at(leaf, MAP_LEAF_SIZE));
	const uint8_t *entries = image_bytes(tcmalloc->image, leaf);
	uint64_t end = first_page + (1 << MAP_LEAF_BITS), damaged = 0;
	for (uint64_t page = MAX(first_page, walk->next_page); page < end;
	     page = MAX(page + 1, walk->next_page)) {
		target_addr record = load_u64(entries + (page - first_page) * TARGET_WORD);
		if (record && !list_span(walk, page, record))
			damaged = damaged ?: page;
	}
	if (damaged)
		note_lost_pages(tcmalloc, damaged << TCMALLOC_PAGE_SHIFT);
	return true;
}

static void list_spans(struct walk *walk)
{
	const struct tcmalloc *tcmalloc = walk->tcmalloc;
	const uint8_t *root = image_bytes(tcmalloc->image, tcmalloc->root);
	/* Leaves are cleared when they are made, so no more of them fit than this. */
	uint64_t budget = image_sent_size(tcmalloc->image) / MAP_LEAF_SIZE;
	for (uint64_t i = 0; i < TARGET_ADDRESS_END >> TCMALLOC_PAGE_SHIFT >> MAP_LEAF_BITS; i++) {
		target_addr leaf = load_u64(root + i * TARGET_WORD);
		if (leaf && (!budget-- || !list_leaf(walk, i << MAP_LEAF_BITS, leaf))) {
			note_lost_pages(tcmalloc, i << MAP_LEAF_BITS << TCMALLOC_PAGE_SHIFT);
			return;
		}
	}
}

static void mark_free_objects(const struct tcmalloc *tcmalloc, const struct span *span,
			      struct slab *slab)
{
	slab_prefetch(tcmalloc->image, slab, slab->slot_count - span->used_count);
	uint32_t count = 0;
	target_addr object = span->free_objects, last = slab->start;
	for (; object && slab_mark_free(slab, object); count++) {
		last = object;
		object = load_u64(image_bytes(tcmalloc->image, object));
	}
	if (object || count + span->used_count != slab->slot_count)
		reading_note_damage(tcmalloc->reading, last, "a write after free",
				    "a list of freed objects breaks off at %#" PRIx64, last);
}

static bool take_small(const struct tcmalloc *tcmalloc, unsigned worker, const struct span *span,
		       size_t *next_cached)
{
	struct range range = span_range(span);
	if (span->size_class >= tcmalloc->class_count)
		return false;
	uint32_t size = tcmalloc->class_sizes[span->size_class];
	uint64_t count = range_size(range) / size, free[SPAN_MAX_OBJECTS / 64];
	if (count > SPAN_MAX_OBJECTS || range_size(range) > UINT32_MAX ||
	    !image_captured(tcmalloc->image, range.start, range_size(range)))
		return false;
	memset(free, 0, slab_bitmap_words(count) * sizeof(free[0]));
	struct slab slab = {range.start, size, count, free};
	mark_free_objects(tcmalloc, span, &slab);
	slab_add(tcmalloc->reading, worker, &slab, range.end, tcmalloc->cached, next_cached);
	return true;
}

static void walk_task(void *context, unsigned worker, size_t task)
{
	const struct walk *walk = context;
	const struct tcmalloc *tcmalloc = walk->tcmalloc;
	const struct span *span = &g_array_index(walk->spans, struct span, task * SPANS_PER_TASK);
	const struct span *end =
		span + MIN(SPANS_PER_TASK, walk->spans->len - task * SPANS_PER_TASK);
	size_t next_cached = slab_cached_search(tcmalloc->cached, span_range(span).start);
	for (; span < end; span++) {
		struct range range = span_range(span);
		if ((span->flags & SPAN_LOCATION_MASK) != SPAN_IN_USE) {
			reading_add_returnable(tcmalloc->reading, worker, range);
		} else if (!span->size_class) {
			reading_add_object(tcmalloc->reading, worker, range.start,
					   range_size(range));
		} else if (!take_small(tcmalloc, worker, span, &next_cached)) {
			note_lost_pages(tcmalloc, range.start);
			continue;
		}
		reading_claim(tcmalloc->reading, worker, range);
	}
}

static bool is_span_pool(struct tcmalloc *tcmalloc, target_addr address, void *context)
{
	const struct walk *walk = context;
	struct record_pool pool;
	struct span newest;
	return image_read(tcmalloc->image, address, &pool, sizeof(pool)) &&
	       pool.used_count == walk->spans->len + RECORDS_NEVER_USED &&
	       pool.unused_size % sizeof(newest) == RECORD_POOL_INCREMENT % sizeof(newest) &&
	       pool.unused_size < RECORD_POOL_INCREMENT &&
	       image_read(tcmalloc->image, pool.unused - sizeof(newest), &newest, sizeof(newest));
}

/* The records of spans that were merged away. They still point into the heap. */
static void add_spare_records(struct walk *walk)
{
	struct tcmalloc *tcmalloc = walk->tcmalloc;
	target_addr pool = globals_search(tcmalloc, is_span_pool, walk);
	if (!pool) {
		reading_note_damage(tcmalloc->reading, 0, NULL,
				    "its map of pages does not lead to all of its spans");
		return;
	}
	/* There were never more spans than pages. */
	uint64_t budget = 1;
	for (guint i = 0; i < walk->spans->len; i++)
		budget += g_array_index(walk->spans, struct span, i).page_count;
	budget = MIN(budget, image_sent_size(tcmalloc->image) / sizeof(struct span));
	target_addr record =
		image_word(tcmalloc->image, pool + offsetof(struct record_pool, free_records));
	for (; budget-- && image_captured(tcmalloc->image, record, sizeof(struct span));
	     record = image_word(tcmalloc->image, record))
		ranges_add(tcmalloc->metadata, range_at(record, sizeof(struct span)));
}

void spans_walk(struct tcmalloc *tcmalloc)
{
	g_autoptr(GArray) spans = ARRAY_OF(struct span);
	struct walk walk = {tcmalloc, spans, 0};
	list_spans(&walk);
	add_spare_records(&walk);
	pool_run(tcmalloc->reading->pool, pool_tasks_for(spans->len, SPANS_PER_TASK), walk_task,
		 &walk);
}
