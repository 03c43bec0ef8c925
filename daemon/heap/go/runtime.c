/*
 * Finds the runtime's structs and variables without symbols. The structs come from their own type
 * descriptors, by name. Each variable is the one global whose value leads to what it should, such
 * as a list of records that point back to themselves.
 */
#include <string.h>

#include "heap/go/internal.h"

enum {
	MAX_LIST = 1 << 20
};

/* A path such as "sched.sp". Atomic types wrap an integer, and have its size. */
static struct go_member member_of(struct go_types *types, struct go_type *type, const char *path)
{
	g_auto(GStrv) names = g_strsplit(path, ".", 0);
	uint64_t offset = 0;
	for (char **name = names; *name; name++) {
		const struct go_field *field =
			type ? go_type_field(go_types_complete(types, type), *name) : NULL;
		if (!field ||
		    !range_holds(range_at(0, type->size), field->offset, field->type->size))
			return (struct go_member){0};
		offset += field->offset;
		type = field->type;
	}
	return (struct go_member){offset, type->size <= TARGET_WORD ? type->size : 0};
}

static const char *find_structs(struct go *go)
{
	struct go_structs *s = &go->structs;
	struct go_types *types = go->types;
	struct go_type *span = s->span.type = go_types_find(types, go->runtime, "runtime.mspan");
	struct go_type *g = s->goroutine.type = go_types_find(types, go->runtime, "runtime.g");
	struct go_type *m = s->thread.type = go_types_find(types, go->runtime, "runtime.m");
	struct go_type *defer = s->defer.type = go_types_find(types, go->runtime, "runtime._defer");
	struct go_type *special = s->special.type =
		go_types_find(types, go->runtime, "runtime.special");
	struct go_type *channel = s->channel.type =
		go_types_find(types, go->runtime, "runtime.hchan");
	const struct {
		struct go_member *member;
		struct go_type *type;
		const char *path;
		bool is_optional;
	} wanted[] = {
		{&s->span.start, span, "startAddr", false},
		{&s->span.pages, span, "npages", false},
		{&s->span.first_free, span, "freeindex", false},
		{&s->span.count, span, "nelems", false},
		{&s->span.allocated, span, "allocBits", false},
		{&s->span.marked, span, "gcmarkBits", false},
		{&s->span.generation, span, "sweepgen", false},
		{&s->span.class, span, "spanclass", false},
		{&s->span.state, span, "state", false},
		{&s->span.size, span, "elemsize", false},
		{&s->span.specials, span, "specials", false},
		{&s->span.large_type, span, "largeType", true},
		{&s->goroutine.low, g, "stack.lo", false},
		{&s->goroutine.high, g, "stack.hi", false},
		{&s->goroutine.panic, g, "_panic", false},
		{&s->goroutine.defer, g, "_defer", false},
		{&s->goroutine.thread, g, "m", false},
		{&s->goroutine.saved_sp, g, "sched.sp", false},
		{&s->goroutine.saved_pc, g, "sched.pc", false},
		{&s->goroutine.self, g, "sched.g", false},
		{&s->goroutine.context, g, "sched.ctxt", false},
		{&s->goroutine.call_sp, g, "syscallsp", false},
		{&s->goroutine.call_pc, g, "syscallpc", false},
		{&s->goroutine.status, g, "atomicstatus", false},
		{&s->goroutine.creator, g, "gopc", false},
		{&s->goroutine.start, g, "startpc", false},
		{&s->thread.system, m, "g0", false},
		{&s->thread.signal, m, "gsignal", false},
		{&s->thread.next, m, "alllink", false},
		{&s->thread.vdso_sp, m, "vdsoSP", false},
		{&s->thread.vdso_pc, m, "vdsoPC", false},
		{&s->defer.function, defer, "fn", false},
		{&s->defer.next, defer, "link", false},
		{&s->special.next, special, "next", false},
		{&s->special.offset, special, "offset", false},
		{&s->special.kind, special, "kind", false},
		{&s->channel.count, channel, "qcount", true},
		{&s->channel.capacity, channel, "dataqsiz", true},
		{&s->channel.element_size, channel, "elemsize", true},
		{&s->channel.element, channel, "elemtype", true},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
		*wanted[i].member = member_of(types, wanted[i].type, wanted[i].path);
		if (!wanted[i].member->size && !wanted[i].is_optional)
			return "description of its own structs";
	}
	return NULL;
}

void go_runtime_visit_globals(struct go *go, go_global_visitor *visit, void *context)
{
	g_autoptr(GArray) touched = ranges_create();
	ranges_intersect(go->runtime->bss.range, go->image->pages, touched);
	ranges_intersect(go->runtime->plain_bss, go->image->pages, touched);
	FOR_EACH_IN (const struct range, range, touched)
		for (target_addr at = align_up(range->start, TARGET_WORD);
		     at + TARGET_WORD <= range->end; at += TARGET_WORD)
			if (go_word(go, at))
				visit(go, at, go_word(go, at), context);
}

struct heap_search {
	GArray *lists;  /* target_addr: the globals that could be allspans */
	GArray *tables; /* target_addr: values that could be the table of arenas */
};

static void note_mapped(struct go *go, target_addr address, uint64_t value, void *context)
{
	struct heap_search *search = context;
	if (value % TARGET_PAGE || !image_captured(go->image, value, TARGET_PAGE))
		return;
	uint64_t length = image_word(go->image, address + TARGET_WORD);
	uint64_t capacity = image_word(go->image, address + 2 * TARGET_WORD);
	if (length && length <= capacity && capacity >= GO_LEAST_SPAN_CAPACITY &&
	    capacity <= UINT32_MAX && image_captured(go->image, value, length * TARGET_WORD))
		g_array_append_val(search->lists, address);
	if (image_captured(go->image, value + GO_ARENA_INDEX_BASE * TARGET_WORD, TARGET_WORD))
		g_array_append_val(search->tables, value);
}

/* An arena's record lists each page's span, after the pointer bitmap if it has one. */
static bool leads_to_span(struct go *go, target_addr table, target_addr span, target_addr start)
{
	static const uint64_t bitmap_sizes[] = {
		[GO_BITS_TWO_IN_ARENAS] = GO_ARENA_WORDS / 4,
		[GO_BITS_ONE_IN_ARENAS] = GO_ARENA_WORDS / 8 + GO_ARENA_WORDS / 64 / 8,
		[GO_BITS_IN_SPANS] = 0,
	};
	target_addr arena = image_word(
		go->image, table + (GO_ARENA_INDEX_BASE + (start >> GO_ARENA_SHIFT)) * TARGET_WORD);
	uint64_t page = (start >> GO_PAGE_SHIFT) % GO_ARENA_PAGES;
	for (unsigned i = 0; arena && i < G_N_ELEMENTS(bitmap_sizes); i++) {
		if (image_word(go->image, arena + bitmap_sizes[i] + page * TARGET_WORD) != span)
			continue;
		go->bits = i;
		go->arena_bitmap_size = bitmap_sizes[i];
		go->arena_table = table;
		return true;
	}
	return false;
}

/*
 * Other memory has pointers to spans among other things, so all of the first entries must be spans,
 * of the sweep generation that lies before the list. They hold what the runtime allocates as it
 * starts, so some are always in use.
 */
static bool is_list_of_spans(struct go *go, target_addr list, const GArray *tables)
{
	enum {
		TRIED = 64
	};
	const typeof(go->structs.span) *members = &go->structs.span;
	uint32_t generation = image_word(go->image, list - GO_SWEEP_GENERATION_BEFORE_SPANS);
	uint64_t count = MIN(image_word(go->image, list + TARGET_WORD), TRIED);
	bool is_confirmed = false;
	for (uint64_t i = 0; i < count; i++) {
		target_addr span = go_word(go, image_word(go->image, list) + i * TARGET_WORD);
		const uint8_t *record = GO_RECORD(go, span, span);
		/* The list is lengthened before its last entry is written. */
		if (!record && i + 1 < count)
			return false;
		if (!record || go_load(record, members->state) != GO_SPAN_IN_USE)
			continue;
		int32_t age = go_load(record, members->generation) - generation;
		if (age < GO_UNSWEPT || age > GO_SWEPT_AND_CACHED)
			return false;
		FOR_EACH_IN (const target_addr, table, tables)
			is_confirmed =
				is_confirmed ||
				leads_to_span(go, *table, span, go_load(record, members->start));
	}
	return is_confirmed;
}

const char *go_runtime_find(struct go *go)
{
	const char *lack = find_structs(go);
	if (lack)
		return lack;
	g_autoptr(GArray) lists = ARRAY_OF(target_addr);
	g_autoptr(GArray) tables = ARRAY_OF(target_addr);
	go_runtime_visit_globals(go, note_mapped, &(struct heap_search){lists, tables});
	FOR_EACH_IN (const target_addr, list, lists) {
		if (is_list_of_spans(go, *list, tables)) {
			go->all_spans = *list;
			return NULL;
		}
	}
	return "list of spans";
}

static bool is_goroutine(const struct go *go, target_addr address)
{
	const uint8_t *record = GO_RECORD(go, goroutine, address);
	return record && go_load(record, go->structs.goroutine.self) == address;
}

/* How many threads the list from there has: each one's system goroutine points back to it. */
static uint64_t count_threads(const struct go *go, target_addr thread)
{
	uint64_t count = 0;
	for (const uint8_t *record; count < MAX_LIST && (record = GO_RECORD(go, thread, thread));
	     count++) {
		const uint8_t *system =
			GO_RECORD(go, goroutine, go_load(record, go->structs.thread.system));
		if (!system || go_load(system, go->structs.goroutine.thread) != thread)
			break;
		thread = go_load(record, go->structs.thread.next);
	}
	return count;
}

struct longest {
	uint64_t goroutines, threads;
};

/* Other globals hold a part of each list, such as the goroutines that a collection began with. */
static void note_list(struct go *go, target_addr address, uint64_t value, void *context)
{
	struct longest *longest = context;
	struct go_object object;
	bool is_in_heap = go_object_at(go, value, &object);
	if (value % TARGET_WORD ||
	    (is_in_heap ? value != object.data.start : !range_has(go->runtime->bss.range, value)))
		return;
	uint64_t threads = count_threads(go, value);
	if (threads > longest->threads) {
		longest->threads = threads;
		go->all_threads = address;
	}
	if (!is_in_heap || !is_goroutine(go, go_word(go, value)))
		return;
	uint64_t length = image_word(go->image, address + TARGET_WORD);
	uint64_t capacity = image_word(go->image, address + 2 * TARGET_WORD);
	if (length > longest->goroutines && length <= capacity && capacity <= UINT32_MAX &&
	    length * TARGET_WORD <= range_size(object.data)) {
		longest->goroutines = length;
		go->all_goroutines = address;
	}
}

void go_runtime_find_lists(struct go *go)
{
	go_runtime_visit_globals(go, note_list, &(struct longest){0});
}

/* A list of chunks that the runtime has mapped, known by an address that lies in one of them. */
struct chunk_search {
	uint64_t size, link;
	target_addr inside;
	target_addr found; /* the global */
};

static bool is_chunk(const struct go *go, const struct chunk_search *search, target_addr chunk)
{
	return chunk % TARGET_PAGE == 0 && !range_has(go->range, chunk) &&
	       image_captured(go->image, chunk, search->size) &&
	       go_word(go, chunk + search->link) % TARGET_PAGE == 0 &&
	       (!search->link || go_word(go, chunk) <= search->size);
}

/* Appends them, and returns whether the list ends as it should. */
static bool list_chunks(const struct go *go, const struct chunk_search *search, target_addr chunk,
			GArray *chunks)
{
	uint64_t most = MIN(image_sent_size(go->image) / TARGET_PAGE, MAX_LIST);
	for (; most-- && is_chunk(go, search, chunk); chunk = go_word(go, chunk + search->link)) {
		struct range range = range_at(chunk, search->size);
		g_array_append_val(chunks, range);
	}
	return !chunk;
}

static void note_chunks(struct go *go, target_addr address, uint64_t value, void *context)
{
	struct chunk_search *search = context;
	if (!is_chunk(go, search, value))
		return;
	g_autoptr(GArray) chunks = ranges_create();
	if (!list_chunks(go, search, value, chunks))
		return;
	FOR_EACH_IN (const struct range, chunk, chunks) {
		if (range_has(*chunk, search->inside)) {
			search->found = address;
			g_array_append_vals(go->tables, chunks->data, chunks->len);
		}
	}
}

/* The spans' bitmaps are in chunks on four lists, whose heads are neighbours. */
static void add_bitmap_chunks(struct go *go)
{
	struct chunk_search search = {GO_BITS_CHUNK, GO_BITS_CHUNK_NEXT, 0, 0};
	FOR_EACH_IN (const struct go_span, span, go->spans)
		if (!span->is_manual)
			search.inside = go_load(span->record, go->structs.span.marked);
	go_runtime_visit_globals(go, note_chunks, &search);
	for (int i = 1 - GO_BITS_LISTS; search.found && i < GO_BITS_LISTS; i++) {
		g_autoptr(GArray) chunks = ranges_create();
		target_addr head = image_word(go->image, search.found + i * TARGET_WORD);
		if (list_chunks(go, &search, head, chunks))
			g_array_append_vals(go->tables, chunks->data, chunks->len);
	}
}

/* The profiles' hash table holds nothing but pointers to the runtime's records. */
static void note_profile_table(struct go *go, target_addr address G_GNUC_UNUSED, uint64_t value,
			       void *context)
{
	struct range table = range_at(value, GO_PROFILE_BUCKETS * TARGET_WORD);
	if (value % TARGET_PAGE || !image_captured(go->image, value, range_size(table)) ||
	    range_has(go->range, value) || ranges_common_size(go->tables, table))
		return;
	g_autoptr(GArray) touched = ranges_create();
	ranges_intersect(table, go->image->pages, touched);
	bool has_any = false;
	FOR_EACH_IN (const struct range, range, touched) {
		for (target_addr at = range->start; at < range->end; at += TARGET_WORD) {
			if (go_word(go, at) && !ranges_have(go->tables, go_word(go, at)))
				return;
			has_any |= go_word(go, at) != 0;
		}
	}
	if (has_any)
		*(struct range *)context = table;
}

static void add_arena_records(struct go *go)
{
	uint64_t size = go->arena_bitmap_size + GO_ARENA_PAGES * TARGET_WORD +
			GO_ARENA_PAGE_BITMAPS * GO_ARENA_PAGES / 8;
	for (target_addr start = go->range.start; start < go->range.end; start += GO_ARENA) {
		target_addr entry = go->arena_table +
				    (GO_ARENA_INDEX_BASE + (start >> GO_ARENA_SHIFT)) * TARGET_WORD;
		if (image_word(go->image, entry))
			ranges_add(go->tables, range_at(image_word(go->image, entry),
							align_up(size, TARGET_PAGE)));
	}
	ranges_add(go->tables, range_at(go->arena_table, 2 * GO_ARENA_INDEX_BASE * TARGET_WORD));
}

/* Neighbouring mappings merge, so only what a record leads to is known to be the runtime's. */
void go_runtime_report_tables(struct go *go)
{
	target_addr spans = image_word(go->image, go->all_spans);
	struct chunk_search records = {GO_PERSISTENT_CHUNK, 0, go_word(go, spans), 0};
	go_runtime_visit_globals(go, note_chunks, &records);
	add_bitmap_chunks(go);
	add_arena_records(go);
	uint64_t capacity = image_word(go->image, go->all_spans + 2 * TARGET_WORD);
	ranges_add(go->tables, range_at(spans, align_up(capacity * TARGET_WORD, TARGET_PAGE)));
	ranges_normalise(go->tables);
	struct range profiles = {0};
	go_runtime_visit_globals(go, note_profile_table, &profiles);
	ranges_add(go->tables, profiles);
	ranges_normalise(go->tables);

	g_autoptr(GArray) outside = ranges_create();
	g_autoptr(GArray) arenas = ranges_create();
	for (target_addr start = go->range.start; start < go->range.end; start += GO_ARENA)
		if (go->arenas[(start - go->range.start) >> GO_ARENA_SHIFT].spans)
			ranges_add(arenas, range_at(start, GO_ARENA));
	FOR_EACH_IN (const struct range, table, go->tables)
		ranges_subtract(*table, arenas, outside);
	FOR_EACH_IN (const struct range, table, outside) {
		reading_add_overhead(go->reading, 0, *table);
		reading_claim(go->reading, 0, *table);
	}
}
