/*
 * Reads the runtime's spans, and reports each slot that may hold a live object. Which of them do is
 * for the graph to find out, so a collection in progress does not matter, as long as no slot is
 * missed and none is reported whose pointers the collector has let go stale.
 */
#include <inttypes.h>

#include "heap/go/internal.h"

enum {
	SPANS_PER_TASK = 1024,
	MAX_SLOTS = GO_PAGE / TARGET_WORD,
};

/* runtime/sizeclasses.go; the same from 1.16 on. */
static const uint16_t class_sizes[] = {
	0,     8,     16,    24,    32,    48,    64,    80,    96,    112,   128,   144,
	160,   176,   192,   208,   224,   240,   256,   288,   320,   352,   384,   416,
	448,   480,   512,   576,   640,   704,   768,   896,   1024,  1152,  1280,  1408,
	1536,  1792,  2048,  2304,  2688,  3072,  3200,  3456,  4096,  4864,  5376,  6144,
	6528,  6784,  6912,  8192,  9472,  9728,  10240, 10880, 12288, 13568, 14336, 16384,
	18432, 19072, 20480, 21760, 24576, 27264, 28672, 32768,
};

static bool read_span(const struct go *go, const uint8_t *record, struct go_span *span)
{
	const typeof(go->structs.span) *members = &go->structs.span;
	uint64_t pages = go_load(record, members->pages);
	unsigned class = go_load(record, members->class);
	*span = (struct go_span){.range =
					 range_at(go_load(record, members->start), pages * GO_PAGE),
				 .size = go_load(record, members->size),
				 .is_manual = go_load(record, members->state) == GO_SPAN_MANUAL,
				 .record = record};
	if (!pages || pages > TARGET_ADDRESS_END / GO_PAGE || span->range.start % GO_PAGE ||
	    !image_captured(go->image, span->range.start, range_size(span->range)))
		return false;
	if (span->is_manual)
		return true;
	span->has_pointers = !(class & GO_SPAN_NO_POINTERS);
	uint64_t count = go_load(record, members->count);
	class /= 2;
	if (class >= G_N_ELEMENTS(class_sizes) || count > MAX_SLOTS ||
	    (class ? span->size != class_sizes[class] : count != 1 || !span->size) ||
	    span->size % TARGET_WORD || count * span->size > range_size(span->range))
		return false;
	span->count = count;
	if (class) {
		span->reciprocal = UINT32_MAX / span->size + 1;
		span->smaller_size = class_sizes[class - 1];
		span->has_headers = go->bits == GO_BITS_IN_SPANS && span->has_pointers &&
				    span->size > GO_LARGEST_WITHOUT_HEADER;
	}
	return true;
}

static bool has_inline_marks(const struct go *go, const struct go_span *span)
{
	return go->has_inline_marks && span->size >= GO_TINY_BLOCK &&
	       span->size <= GO_LARGEST_WITHOUT_HEADER;
}

static uint64_t size_of_bits(const struct go *go, const struct go_span *span)
{
	bool has_bits = go->bits == GO_BITS_IN_SPANS && span->has_pointers &&
			span->size <= GO_LARGEST_WITHOUT_HEADER;
	return has_bits ? range_size(span->range) / TARGET_WORD / 8 : 0;
}

/* Green Tea, the collector of 1.26 and an option in 1.25, shows in the room that it takes. */
static void find_bits(struct go *go)
{
	FOR_EACH_IN (const struct go_span, span, go->spans)
		if (!span->is_manual && span->size == GO_TINY_BLOCK)
			go->has_inline_marks = span->count * span->size + size_of_bits(go, span) <
					       range_size(span->range);
	FOR_EACH_IN (struct go_span, span, go->spans)
		if (size_of_bits(go, span))
			span->bits = image_bytes(
				go->image,
				span->range.end - size_of_bits(go, span) -
					(has_inline_marks(go, span) ? GO_INLINE_MARKS_SIZE : 0));
}

static target_addr arena_record(const struct go *go, target_addr address)
{
	uint64_t index = GO_ARENA_INDEX_BASE + (address >> GO_ARENA_SHIFT);
	return image_word(go->image, go->arena_table + index * TARGET_WORD);
}

static struct go_arena *arena_at(const struct go *go, target_addr address)
{
	return &go->arenas[(address - go->range.start) >> GO_ARENA_SHIFT];
}

/* An arena whose spans have all been freed is still the heap's, so all of the table is read. */
static void find_arenas(struct go *go)
{
	g_autoptr(GArray) touched = ranges_create();
	g_autoptr(GArray) starts = ARRAY_OF(target_addr);
	target_addr first = go->arena_table + GO_ARENA_INDEX_BASE * TARGET_WORD;
	ranges_intersect(range_at(first, GO_ARENA_INDEX_BASE * TARGET_WORD), go->image->pages,
			 touched);
	FOR_EACH_IN (const struct range, range, touched) {
		for (target_addr at = range->start; at < range->end; at += TARGET_WORD) {
			target_addr start = (at - first) / TARGET_WORD << GO_ARENA_SHIFT;
			if (go_word(go, at) && image_captured(go->image, go_word(go, at),
							      go->arena_bitmap_size + TARGET_WORD))
				g_array_append_val(starts, start);
		}
	}
	if (starts->len)
		go->range = (struct range){g_array_index(starts, target_addr, 0),
					   g_array_index(starts, target_addr, starts->len - 1) +
						   GO_ARENA};
	go->arenas = g_new0(struct go_arena, range_size(go->range) / GO_ARENA);
	FOR_EACH_IN (const target_addr, start, starts)
		*arena_at(go, *start) =
			(struct go_arena){image_bytes(go->image, arena_record(go, *start)),
					  g_new0(uint32_t, GO_ARENA_PAGES)};
}

static bool lies_in_arenas(const struct go *go, struct range range)
{
	if (!range_holds(go->range, range.start, range_size(range)))
		return false;
	for (target_addr at = align_down(range.start, GO_ARENA); at < range.end; at += GO_ARENA)
		if (!arena_at(go, at)->spans)
			return false;
	return true;
}

static void note_unsound(const struct go *go, target_addr start)
{
	reading_note_damage(go->reading, start, NULL,
			    "the record of its span at %#" PRIx64 " is not sound", start);
}

static void index_spans(struct go *go)
{
	g_array_sort(go->spans, ranges_compare);
	struct go_span *spans = (struct go_span *)go->spans->data;
	guint kept = 0;
	for (guint i = 0; i < go->spans->len; i++) {
		if (!lies_in_arenas(go, spans[i].range) ||
		    (kept && spans[i].range.start < spans[kept - 1].range.end)) {
			note_unsound(go, spans[i].range.start);
			continue;
		}
		spans[kept++] = spans[i];
		for (target_addr at = spans[i].range.start;
		     !spans[i].is_manual && at < spans[i].range.end; at += GO_PAGE) {
			uint32_t *pages = arena_at(go, at)->spans;
			if (pages)
				pages[(at >> GO_PAGE_SHIFT) % GO_ARENA_PAGES] = kept;
		}
	}
	g_array_set_size(go->spans, kept);
}

/* A span gets its state last, so one that a thread is still setting up is passed over. */
void go_spans_read(struct go *go)
{
	find_arenas(go);
	target_addr list = image_word(go->image, go->all_spans);
	uint64_t count = image_word(go->image, go->all_spans + TARGET_WORD);
	for (uint64_t i = 0; i < count; i++) {
		const uint8_t *record = GO_RECORD(go, span, go_word(go, list + i * TARGET_WORD));
		unsigned state = record ? go_load(record, go->structs.span.state) : 0;
		if (state != GO_SPAN_IN_USE && state != GO_SPAN_MANUAL)
			continue;
		struct go_span span;
		if (read_span(go, record, &span))
			g_array_append_val(go->spans, span);
		else
			note_unsound(go, span.range.start);
	}
	index_spans(go);
	find_bits(go);
}

void go_spans_release(struct go *go)
{
	for (uint64_t i = 0; i < range_size(go->range) / GO_ARENA; i++)
		g_free(go->arenas[i].spans);
	g_free(go->arenas);
}

static void add_bits(const struct go *go, const struct go_span *span, target_addr address,
		     uint64_t *slots)
{
	uint64_t bits[MAX_SLOTS / 64] = {0};
	if (!image_read(go->image, address, bits, (span->count + 7) / 8))
		note_unsound(go, span->range.start);
	for (unsigned i = 0; i * 64 < span->count; i++)
		slots[i] |= bits[i];
}

/*
 * Between marking and its sweep, a span's dead objects may point to what has been freed, so only
 * the marks count. The sweep then turns the marks into the allocation bits, in several steps, at
 * each of which the two together have all that lives.
 */
static void find_taken_slots(const struct go *go, const struct go_span *span, uint64_t *slots)
{
	const typeof(go->structs.span) *members = &go->structs.span;
	int32_t age = go_load(span->record, members->generation) -
		      image_word(go->image, go->all_spans - GO_SWEEP_GENERATION_BEFORE_SPANS);
	add_bits(go, span, go_load(span->record, members->marked), slots);
	if (age == GO_UNSWEPT || age == GO_UNSWEPT_AND_CACHED) {
		if (has_inline_marks(go, span))
			add_bits(go, span, span->range.end - GO_INLINE_MARKS_SIZE + GO_INLINE_MARKS,
				 slots);
		go_finalizers_mark(go, span, slots);
		return;
	}
	add_bits(go, span, go_load(span->record, members->allocated), slots);
	uint64_t first_free = MIN(go_load(span->record, members->first_free), span->count);
	for (unsigned i = 0; i * 64 < first_free; i++)
		slots[i] |= UINT64_MAX >> (64 - MIN(first_free - i * 64, 64));
}

static void report_span(const struct go *go, unsigned worker, const struct go_span *span)
{
	uint64_t slots[MAX_SLOTS / 64] = {0};
	find_taken_slots(go, span, slots);
	target_addr reached = span->range.start, end = reached + span->count * span->size;
	for (unsigned i = 0; i * 64 < span->count; i++) {
		for (uint64_t left = slots[i]; left; left &= left - 1) {
			target_addr address =
				span->range.start + (i * 64 + __builtin_ctzll(left)) * span->size;
			if (address >= end)
				break;
			if (address > reached)
				reading_add_free(go->reading, worker,
						 (struct range){reached, address});
			reading_add_object(go->reading, worker, address, span->size);
			reached = address + span->size;
		}
	}
	reading_add_free(go->reading, worker, (struct range){reached, end});
	reading_add_overhead(go->reading, worker, (struct range){end, span->range.end});
}

/* The runtime hands such spans out itself: as stacks, or without a size as the collector's own. */
static void report_manual_span(const struct go *go, unsigned worker, const struct go_span *span)
{
	if (!span->size) {
		reading_add_overhead(go->reading, worker, span->range);
		return;
	}
	const struct go_goroutine *all = (struct go_goroutine *)go->goroutines->data;
	size_t count = go->goroutines->len;
	target_addr reached = span->range.start;
	for (size_t i = COUNT_LEADING(k, count, all[k].stack.start < reached);
	     i < count && all[i].stack.start < span->range.end; reached = all[i++].stack.end) {
		reading_add_free(go->reading, worker, (struct range){reached, all[i].stack.start});
		if (all[i].is_system)
			reading_add_overhead(go->reading, worker, all[i].stack);
		else
			reading_add_object(go->reading, worker, all[i].stack.start,
					   range_size(all[i].stack));
	}
	reading_add_free(go->reading, worker, (struct range){reached, span->range.end});
}

static void report_gap(const struct go *go, unsigned worker, struct range gap)
{
	for (; gap.start < gap.end; gap.start = align_down(gap.start, GO_ARENA) + GO_ARENA)
		if (arena_at(go, gap.start)->spans)
			reading_add_returnable(
				go->reading, worker,
				range_common(gap,
					     range_at(align_down(gap.start, GO_ARENA), GO_ARENA)));
}

static void report_spans(void *context, unsigned worker, size_t task)
{
	const struct go *go = context;
	const struct go_span *spans = (struct go_span *)go->spans->data;
	for (size_t i = task * SPANS_PER_TASK; i < MIN((task + 1) * SPANS_PER_TASK, go->spans->len);
	     i++) {
		report_gap(go, worker,
			   (struct range){i ? spans[i - 1].range.end : go->range.start,
					  spans[i].range.start});
		(spans[i].is_manual ? report_manual_span : report_span)(go, worker, &spans[i]);
		if (i + 1 == go->spans->len)
			report_gap(go, worker, (struct range){spans[i].range.end, go->range.end});
	}
}

void go_spans_report(struct go *go)
{
	pool_run(go->reading->pool, pool_tasks_for(go->spans->len, SPANS_PER_TASK), report_spans,
		 go);
	for (target_addr start = go->range.start; start < go->range.end; start += GO_ARENA)
		if (arena_at(go, start)->spans)
			reading_claim(go->reading, 0, range_at(start, GO_ARENA));
}
