#include "graph/scan.h"

enum {
	PREFETCH_DISTANCE = 4096
};

/*
 * A pointer just past an object's end holds it, unless the heap ends there and other memory
 * begins. The kernel puts each new mapping right below the last, so that is common.
 */
static bool is_start_of_other_memory(const struct heap *heap, target_addr address, object_id id)
{
	return address >= heap_address(heap, id) + heap_size(heap, id) &&
	       !ranges_have(heap->claimed, address) && image_find_mapping(heap->image, address);
}

/* Whether a value that lies in an object counts as a pointer to it, by the rules in scan.h. */
static inline bool is_believed(const struct scan *scan, const struct found_pointer *found, edge to)
{
	if (found->kind == POINTER_EXACT)
		return true;
	if (to & OBJECT_INTERIOR && (found->kind == POINTER_UNALIGNED ||
				     (scan->owners_are_objects && edge_target(to) == found->owner)))
		return false;
	if (G_UNLIKELY(found->value % TARGET_PAGE < TARGET_WORD) && to & OBJECT_INTERIOR &&
	    is_start_of_other_memory(scan->heap, found->value, edge_target(to)))
		return false;
	return !scan->heap->has_collected ||
	       !heap_reader_of(scan->heap, edge_target(to))->is_collected;
}

static void resolve_queue(struct scan *scan)
{
	const struct object_index index = scan->heap->index;
	struct found_pointer *kept = scan->queue, *end = scan->queue + scan->queued;
	for (const struct found_pointer *found = scan->queue; found < end; found++) {
		edge to = object_index_find(&index, found->value);
		if (to == NO_OBJECT || !is_believed(scan, found, to))
			continue;
		if (kept != found)
			*kept = *found;
		kept++->to = to;
	}
	scan->queued = 0;
	if (kept > scan->queue && !scan->stopped)
		scan->deliver(scan, scan->queue, kept - scan->queue);
}

static void sift_lines(struct scan *scan)
{
	const struct object_index index = scan->heap->index;
	size_t count = scan->filter.sift(&scan->filter, scan->lines, scan->line_count);
	scan->line_count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct line line = scan->lines[i];
		struct found_pointer *found = scan->queue + scan->queued;
		for (uint64_t left = line.candidates; left; left &= left - 1, found++) {
			unsigned at = __builtin_ctzll(left);
			bool is_aligned = at % TARGET_WORD == 0;
			unsigned word =
				is_aligned ? line.first_word + at / TARGET_WORD : EDGE_WORDS;
			target_addr value = load_u64(line.bytes + at) & POINTER_MASK;
			*found = (struct found_pointer){{value},
							line.address + at,
							line.owner,
							1 << MIN(word, EDGE_WORDS),
							is_aligned ? POINTER_ALIGNED
								   : POINTER_UNALIGNED};
			object_index_prefetch(&index, value);
		}
		scan->queued = found - scan->queue;
		if (scan->queued >= SCAN_QUEUE)
			resolve_queue(scan);
	}
}

void scan_flush(struct scan *scan)
{
	sift_lines(scan);
	resolve_queue(scan);
}

static inline void queue_pointer(struct scan *scan, struct found_pointer found)
{
	if (scan->line_count)
		sift_lines(scan);
	scan->queue[scan->queued++] = found;
	heap_prefetch_find(scan->heap, found.value);
	if (scan->queued >= SCAN_QUEUE)
		resolve_queue(scan);
}

static void add_exact(struct pointer_sink *sink, target_addr slot, target_addr pointer)
{
	struct scan *scan = (struct scan *)sink;
	queue_pointer(scan, (struct found_pointer){
				    {pointer}, slot, scan->owner, EDGE_WORDS_OTHER, POINTER_EXACT});
}

static void add_word(struct pointer_sink *sink, target_addr slot, uint64_t word)
{
	struct scan *scan = (struct scan *)sink;
	queue_pointer(scan, (struct found_pointer){{word & POINTER_MASK},
						   slot,
						   scan->owner,
						   EDGE_WORDS_OTHER,
						   POINTER_ALIGNED});
}

void scan_value(struct scan *scan, uint64_t value, bool is_exact, uint32_t owner)
{
	queue_pointer(scan, (struct found_pointer){{value & POINTER_MASK},
						   0,
						   owner,
						   EDGE_WORDS_OTHER,
						   is_exact ? POINTER_EXACT : POINTER_ALIGNED});
}

void scan_start(struct scan *scan, const struct heap *heap,
		void (*deliver)(struct scan *, const struct found_pointer *, size_t), void *context)
{
	scan->sink = (struct pointer_sink){add_exact, add_word};
	scan->heap = heap;
	scan->filter = filter_for(heap->index.span);
	scan->deliver = deliver;
	scan->context = context;
	scan->stopped = scan->owners_are_objects = false;
	scan->line_count = scan->queued = 0;
}

/* `offset` is the range's, in its object. */
static inline void queue_lines(struct scan *scan, const uint8_t *bytes, struct range range,
			       uint64_t offset, uint32_t owner)
{
	uint32_t word = MIN(offset / TARGET_WORD, EDGE_WORDS);
	for (; range.start + TARGET_WORD <= range.end;
	     range.start += FILTER_LINE, bytes += FILTER_LINE) {
		uint64_t last = MIN(range_size(range) - TARGET_WORD, FILTER_LINE - 1);
		PREFETCH(bytes + PREFETCH_DISTANCE);
		scan->lines[scan->line_count++] = (struct line){
			bytes, UINT64_MAX >> (FILTER_LINE - 1 - last), range.start, owner, word};
		word = MIN(word + FILTER_LINE / TARGET_WORD, EDGE_WORDS);
		if (G_UNLIKELY(scan->line_count == SCAN_LINES)) {
			sift_lines(scan);
			if (scan->stopped)
				return;
		}
	}
}

/* Untouched pages are zero, and there may be terabytes of them. */
void scan_range(struct scan *scan, struct range range, uint32_t owner)
{
	const struct image *image = scan->heap->image;
	for (size_t i = ranges_search(image->pages, range.start);
	     i < image->pages->len && ranges_at(image->pages, i).start < range.end; i++) {
		struct range part = range_common(ranges_at(image->pages, i), range);
		queue_lines(scan, image_bytes(image, part.start), part, part.start - range.start,
			    owner);
	}
}

/* Scans small objects while they have the same flags and window, and returns the next id. */
static object_id scan_alike(struct scan *scan, object_id id, object_id end)
{
	const struct objects objects = scan->heap->objects;
	const uint8_t *flags = scan->heap->flags, first_flags = flags[id];
	target_addr first = objects_address(&objects, id);
	const uint8_t *bytes = image_bytes(scan->heap->image, first);
	for (; id < end && flags[id] == first_flags; id++) {
		struct range range =
			range_at(objects_address(&objects, id), objects_size(&objects, id));
		if (range_size(range) >= OBJECT_IS_LARGE ||
		    (range.start ^ first) >> MIRROR_WINDOW_SHIFT)
			break;
		queue_lines(scan, bytes + (range.start - first), range, 0, id);
	}
	return id;
}

/* Goes on while the objects are one runtime's. False if it stops at one that the runtime leaves. */
static bool scan_exactly(struct scan *scan, object_id *next, object_id end)
{
	const struct heap_reader *reader = heap_reader_of(scan->heap, *next);
	const struct reading *reading = heap_reading_of(scan->heap, *next);
	const uint8_t *flags = scan->heap->flags;
	object_id id = *next;
	bool knows = true;
	for (; knows && id < end && flags[id] == flags[*next]; id += knows) {
		scan->owner = id;
		knows = reader->pointers(reading, id, &scan->sink);
	}
	*next = id;
	return knows;
}

void scan_objects(struct scan *scan, object_id first, object_id end)
{
	const struct heap *heap = scan->heap;
	scan->owners_are_objects = true;
	for (object_id id = first; id < end;) {
		const struct heap_reader *reader = heap_reader_of(heap, id);
		if (reader->pointers && scan_exactly(scan, &id, end))
			continue;
		if (heap_size(heap, id) < OBJECT_IS_LARGE &&
		    !(heap->flags[id] & OBJECT_UNCOUNTED)) {
			id = scan_alike(scan, id, reader->pointers ? id + 1 : end);
		} else {
			scan_range(scan, range_at(heap_address(heap, id), heap_size(heap, id)), id);
			id++;
		}
	}
}
