#include "graph/scan.h"

enum {
	PREFETCH_DISTANCE = 1024
};

static void add_exact(struct pointer_sink *sink, target_addr slot, target_addr pointer)
{
	struct scan *scan = (struct scan *)sink;
	scan->queue[scan->queued++] = (struct found_pointer){
		{pointer}, slot, scan->owner, EDGE_WORDS_OTHER, POINTER_EXACT};
	heap_prefetch_find(scan->heap, pointer);
	if (scan->queued >= SCAN_QUEUE)
		scan_flush(scan);
}

void scan_start(struct scan *scan, const struct heap *heap,
		void (*deliver)(struct scan *, const struct found_pointer *, size_t), void *context)
{
	scan->sink.add = add_exact;
	scan->heap = heap;
	scan->filter = filter_for(heap->index.span);
	scan->deliver = deliver;
	scan->context = context;
	scan->stopped = false;
	scan->queued = 0;
}

void scan_flush(struct scan *scan)
{
	const struct heap *heap = scan->heap;
	const struct object_index index = heap->index;
	size_t kept = 0;
	for (size_t i = 0, count = scan->queued; i < count; i++) {
		struct found_pointer found = scan->queue[i];
		edge to = object_index_find(&index, found.value);
		if (to == NO_OBJECT || (found.kind == POINTER_UNALIGNED && to & OBJECT_INTERIOR))
			continue;
		if (heap->has_collected && found.kind != POINTER_EXACT &&
		    heap_reader_of(heap, edge_target(to))->is_collected)
			continue;
		found.to = to;
		scan->queue[kept++] = found;
	}
	scan->queued = 0;
	if (kept && !scan->stopped)
		scan->deliver(scan, scan->queue, kept);
}

/* `offset` is the line's, in its object. */
static inline void queue_line(struct scan *scan, const uint8_t *bytes, target_addr address,
			      uint64_t offset, uint64_t candidates, uint32_t owner)
{
	size_t queued = scan->queued;
	for (; candidates; candidates &= candidates - 1) {
		unsigned at = __builtin_ctzll(candidates);
		bool is_aligned = at % TARGET_WORD == 0;
		uint64_t word =
			is_aligned ? MIN((offset + at) / TARGET_WORD, EDGE_WORDS) : EDGE_WORDS;
		target_addr value = load_u64(bytes + at) & POINTER_MASK;
		scan->queue[queued++] =
			(struct found_pointer){{value},
					       address + at,
					       owner,
					       1 << word,
					       is_aligned ? POINTER_ALIGNED : POINTER_UNALIGNED};
		heap_prefetch_find(scan->heap, value);
	}
	scan->queued = queued;
	if (queued >= SCAN_QUEUE)
		scan_flush(scan);
}

static inline void scan_bytes(struct scan *scan, target_addr address, uint64_t size,
			      uint64_t offset, uint32_t owner)
{
	if (size < TARGET_WORD)
		return;
	const uint8_t *bytes = image_bytes(scan->heap->image, address);
	uint64_t starts = size - TARGET_WORD + 1;
	for (uint64_t at = 0; at < starts && !scan->stopped; at += FILTER_LINE) {
		__builtin_prefetch(bytes + at + PREFETCH_DISTANCE);
		uint64_t candidates = scan->filter.line(&scan->filter, bytes + at);
		if (starts - at < FILTER_LINE)
			candidates &= (UINT64_C(1) << (starts - at)) - 1;
		queue_line(scan, bytes + at, address + at, offset + at, candidates, owner);
	}
}

/* Untouched pages are zero, and there may be terabytes of them. */
void scan_range(struct scan *scan, struct range range, uint32_t owner)
{
	const GArray *pages = scan->heap->image->pages;
	for (size_t i = ranges_search(pages, range.start);
	     i < pages->len && ranges_at(pages, i).start < range.end; i++) {
		struct range part = range_common(ranges_at(pages, i), range);
		scan_bytes(scan, part.start, range_size(part), part.start - range.start, owner);
	}
}

void scan_objects(struct scan *scan, object_id first, object_id end)
{
	const struct heap *heap = scan->heap;
	for (object_id id = first; id < end; id++) {
		const struct heap_reader *reader = heap_reader_of(heap, id);
		scan->owner = id;
		if (reader->pointers &&
		    reader->pointers(heap_reading_of(heap, id), id, &scan->sink))
			continue;
		target_addr address = heap_address(heap, id);
		uint64_t size = heap_size(heap, id);
		if (size < 2 * TARGET_PAGE && !(heap->flags[id] & OBJECT_UNCOUNTED))
			scan_bytes(scan, address, size, 0, id);
		else
			scan_range(scan, range_at(address, size), id);
	}
}

void scan_value(struct scan *scan, uint64_t value, bool is_exact, uint32_t owner)
{
	scan->queue[scan->queued++] =
		(struct found_pointer){{value & POINTER_MASK},
				       0,
				       owner,
				       EDGE_WORDS_OTHER,
				       is_exact ? POINTER_EXACT : POINTER_ALIGNED};
	if (scan->queued >= SCAN_QUEUE)
		scan_flush(scan);
}
