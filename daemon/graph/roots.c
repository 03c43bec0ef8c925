#include "graph/roots.h"

#include <inttypes.h>
#include <string.h>

enum {
	BYTES_PER_TASK = 4 << 20
};

/* A part of an area, and the roots in it. */
struct piece {
	struct range range;
	uint32_t area;
	GArray *found;
};

struct finding {
	struct root_sink sink; /* first, so that it leads to the finding */
	struct roots *roots;
	const struct heap *heap;
	GArray *pieces;
	struct scan scan; /* for the roots that are in no memory */
};

static void keep_roots(struct scan *scan, const struct found_pointer *found, size_t count)
{
	GArray *roots = scan->context;
	guint first = roots->len;
	struct root *to =
		&g_array_index(g_array_set_size(roots, first + count), struct root, first);
	for (size_t i = 0; i < count; i++)
		to[i] = (struct root){found[i].slot, found[i].owner, found[i].to};
}

static struct piece *add_piece(struct finding *finding, struct range range, uint32_t area)
{
	struct piece piece = {range, area, ARRAY_OF(struct root)};
	g_array_append_val(finding->pieces, piece);
	return &g_array_index(finding->pieces, struct piece, finding->pieces->len - 1);
}

static uint32_t add_area(struct roots *roots, struct root_area area)
{
	g_array_append_val(roots->areas, area);
	return roots->areas->len - 1;
}

static void add_named(struct root_sink *sink, enum root_kind kind, bool is_local, const char *name,
		      target_addr pointer)
{
	struct finding *finding = (struct finding *)sink;
	GArray *areas = finding->roots->areas;
	const struct root_area *last =
		areas->len ? &g_array_index(areas, struct root_area, areas->len - 1) : NULL;
	if (!last || last->kind != kind || last->is_local != is_local ||
	    g_strcmp0(last->name, name) != 0)
		add_area(finding->roots, (struct root_area){.kind = kind,
							    .is_local = is_local,
							    .name = g_strdup(name)});
	scan_value(&finding->scan, pointer, true, areas->len - 1);
}

static void add_runtime_root(struct root_sink *sink, const char *name, target_addr pointer)
{
	add_named(sink, ROOT_RUNTIME, false, name, pointer);
}

static void add_weak_root(struct root_sink *sink, const char *name, target_addr pointer)
{
	add_named(sink, ROOT_UNCLAIMED, false, name, pointer);
}

static void add_local_root(struct root_sink *sink, const char *name, target_addr pointer)
{
	add_named(sink, ROOT_RUNTIME, true, name, pointer);
}

static void add_registers(struct finding *finding, const struct thread *thread)
{
	uint32_t area = add_area(finding->roots,
				 (struct root_area){.kind = ROOT_REGISTER, .thread = thread});
	for (size_t i = 0; i < CPU_REGISTER_COUNT; i++)
		scan_value(&finding->scan, thread->registers[i], false, area);
	/* Calls preserve none of the vector registers, so what they hold in one is stale. */
	if (!thread->vector_registers || cpu_is_in_system_call(thread->registers))
		return;
	size_t size;
	const uint8_t *bytes = g_bytes_get_data(thread->vector_registers, &size);
	for (size_t at = 0; at + TARGET_WORD <= size; at += TARGET_WORD)
		scan_value(&finding->scan, load_u64(bytes + at), false, area);
}

/* They count as unclaimed memory, so that any variable that holds the same object comes first. */
static void add_epoll_words(struct finding *finding)
{
	const struct epoll_word *first_of_set = NULL;
	uint32_t area = 0;
	FOR_EACH_IN (const struct epoll_word, data, finding->heap->image->epoll_words) {
		if (!first_of_set || first_of_set->descriptor != data->descriptor) {
			first_of_set = data;
			char *name = g_strdup_printf("epoll data (fd %u)", data->descriptor);
			area = add_area(finding->roots,
					(struct root_area){.kind = ROOT_UNCLAIMED, .name = name});
		}
		scan_value(&finding->scan, data->value, false, area);
	}
}

static void add_roots_in_no_memory(struct finding *finding)
{
	const struct image *image = finding->heap->image;
	scan_start(&finding->scan, finding->heap, keep_roots,
		   add_piece(finding, (struct range){0}, 0)->found);
	FOR_EACH_IN (const struct named_root, named, image->named_roots) {
		struct root_area area = {.kind = ROOT_NAMED, .name = g_strdup(named->name)};
		scan_value(&finding->scan, named->address, false, add_area(finding->roots, area));
	}
	add_epoll_words(finding);
	FOR_EACH_READING (reading, finding->heap)
		if (reading->reader->roots)
			reading->reader->roots(reading, &finding->sink);
	for (guint i = 0; i < image->threads->len; i++)
		if (!image_thread(image, i)->is_stub)
			add_registers(finding, image_thread(image, i));
	scan_flush(&finding->scan);
}

static void cut_into_pieces(struct finding *finding, uint32_t area)
{
	g_autoptr(GArray) touched = ranges_create();
	ranges_intersect(g_array_index(finding->roots->areas, struct root_area, area).range,
			 finding->heap->image->pages, touched);
	for (guint i = 0; i < touched->len; i++) {
		struct range range = ranges_at(touched, i);
		range.start = align_up(range.start, TARGET_WORD);
		/* With enough of the next piece to finish an unaligned pointer. */
		for (; range.start < range.end; range.start += BYTES_PER_TASK)
			add_piece(finding,
				  range_common(range, range_at(range.start,
							       BYTES_PER_TASK + TARGET_WORD - 1)),
				  area);
	}
}

static void scan_piece(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	const struct finding *finding = context;
	const struct piece *piece = &g_array_index(finding->pieces, struct piece, task);
	struct scan scan;
	scan_start(&scan, finding->heap, keep_roots, piece->found);
	scan_range(&scan, piece->range, piece->area);
	scan_flush(&scan);
}

static void join_pieces(struct roots *roots, const GArray *pieces)
{
	roots->count = 0;
	for (guint i = 0; i < pieces->len; i++) {
		g_autoptr(GArray) found = g_array_index(pieces, struct piece, i).found;
		struct root *at = big_array_reserve(&roots->memory,
						    (roots->count + found->len) * sizeof(*at));
		if (found->len)
			memcpy(at + roots->count, found->data, found->len * sizeof(*at));
		roots->at = at;
		roots->count += found->len;
	}
}

static void note_missed_mappings(const struct image *image, struct notes *notes)
{
	FOR_EACH_IN (const struct mapping, mapping, image->mappings) {
		if (mapping->contents != MAPPING_MISSED || !mapping->resident)
			continue;
		/* What processes share seldom holds one's pointers, and never its malloc heap. */
		if (mapping->shared)
			notes_add(
				notes, NOTE_ADVICE,
				"large shared mappings are not read: an object that only they point to counts as unreachable");
		else
			notes_add(notes, NOTE_PARTIAL,
				  "the mapping at %#" PRIx64
				  " %s could not be read; it may hold objects or pointers",
				  mapping->range.start,
				  mapping->path[0] ? mapping->path : "(anonymous)");
	}
}

static void clear_area(void *area)
{
	g_free(((struct root_area *)area)->name);
}

void roots_find(struct roots *roots, struct pool *pool, const struct heap *heap,
		struct notes *notes)
{
	if (!roots->areas) {
		roots->areas = ARRAY_WITH_CLEAR(struct root_area, clear_area);
		roots->stacks = ranges_create();
	}
	g_array_set_size(roots->areas, 0);
	g_array_set_size(roots->stacks, 0);
	note_missed_mappings(heap->image, notes);

	g_autoptr(GArray) pieces = ARRAY_OF(struct piece);
	struct finding finding = {.sink = {add_runtime_root, add_weak_root, add_local_root},
				  .roots = roots,
				  .heap = heap,
				  .pieces = pieces};
	add_roots_in_no_memory(&finding);
	root_areas_find(heap, roots->areas, roots->stacks);
	for (uint32_t area = 0; area < roots->areas->len; area++)
		cut_into_pieces(&finding, area);
	pool_run(pool, pieces->len, scan_piece, &finding);
	join_pieces(roots, pieces);
}

void roots_release(struct roots *roots)
{
	g_clear_pointer(&roots->areas, g_array_unref);
	g_clear_pointer(&roots->stacks, g_array_unref);
	big_array_release(&roots->memory);
}
