#include "census/mapping_holders.h"

#include <inttypes.h>
#include <pthread.h>

#include "image/references.h"

enum {
	LEAST_BYTES = 1 << 20,
	LEAST_SHARE = 32, /* of the heap */
	HEADER = 64,      /* a pointer may lead past this much */
	MAX_POINTERS = 1 << 18,
};

struct start {
	target_addr page, slot;
	enum {
		FROM_GLOBAL,
		FROM_OBJECT,
		FROM_MAPPING
	} from;
};

struct search {
	const struct analysis *analysis;
	GArray *unknown; /* ranges */
	struct range span;
	pthread_mutex_t lock;
	GArray *starts;
};

static inline void scan(struct search *search, struct range range, int from)
{
	const uint8_t *bytes = image_bytes(search->analysis->image, range.start);
	for (uint64_t at = 0; at + TARGET_WORD <= range_size(range); at += TARGET_WORD) {
		target_addr word = load_u64(bytes + at);
		if (G_LIKELY(!range_has(search->span, word) || word % TARGET_PAGE > HEADER) ||
		    !ranges_have(search->unknown, word))
			continue;
		struct start start = {align_down(word, TARGET_PAGE), range.start + at, from};
		pthread_mutex_lock(&search->lock);
		if (search->starts->len < MAX_POINTERS)
			g_array_append_val(search->starts, start);
		pthread_mutex_unlock(&search->lock);
	}
}

static void scan_batch(void *context, unsigned worker G_GNUC_UNUSED, size_t batch)
{
	struct search *search = context;
	const struct graph *graph = search->analysis->graph;
	for (object_id id = batch * EDGES_BATCH;
	     id < MIN((batch + 1) * EDGES_BATCH, graph->heap->count); id++)
		if (graph_counts(graph, id))
			scan(search,
			     range_at(heap_address(graph->heap, id), heap_size(graph->heap, id)),
			     FROM_OBJECT);
}

static void scan_areas(struct search *search)
{
	FOR_EACH_IN (const struct root_area, area, search->analysis->graph->roots.areas) {
		if (area->module ? module_is_system(area->module) : area->kind != ROOT_UNCLAIMED)
			continue;
		g_autoptr(GArray) touched = ranges_create();
		ranges_intersect(area->range, search->analysis->image->pages, touched);
		FOR_EACH_IN (const struct range, range, touched)
			scan(search,
			     (struct range){align_up(range->start, TARGET_WORD),
					    align_up(range->end, TARGET_WORD)},
			     area->module ? FROM_GLOBAL : FROM_MAPPING);
	}
}

static int compare_starts(const void *left, const void *right)
{
	const struct start *a = left, *b = right;
	return ORDER(a->page, b->page) ?: ORDER(a->from, b->from) ?: ORDER(a->slot, b->slot);
}

static char *name_holder(const struct analysis *analysis, const struct start *start)
{
	GString *text = g_string_new(NULL);
	const struct module *module = modules_find(analysis->image->modules, start->slot);
	object_id id = heap_find(analysis->heap, start->slot);
	struct symbol symbol;
	if (start->from == FROM_OBJECT) {
		if (!names_append_owning_field(analysis->names, id, start->slot, text))
			g_string_append(text, keys_text(analysis->keys,
							names_of(analysis->names, id)->key));
	} else if (symbols_find_at(module, start->slot, &symbol)) {
		names_append_symbol(&symbol, text);
	} else {
		target_addr variable =
			references_variable_at(module, start->slot).start ?: start->slot;
		g_string_printf(text, "%s+0x%" PRIx64, module_name(module),
				variable - module->bias);
	}
	return g_string_free(text, FALSE);
}

static void clear_held(void *held)
{
	g_free(((struct held_range *)held)->holder);
}

/* Follows the pointers from mapping to mapping back to one that has a holder, and gives it to them.
 */
static void inherit_holder(GArray *held, const struct start *starts, size_t index, bool *is_seen)
{
	struct held_range *all = (struct held_range *)held->data;
	g_autoptr(GArray) way = ARRAY_OF(size_t);
	while (!all[index].holder && !is_seen[index]) {
		is_seen[index] = true;
		g_array_append_val(way, index);
		size_t before =
			COUNT_LEADING(i, held->len, all[i].range.start <= starts[index].slot);
		index = before && range_has(all[before - 1].range, starts[index].slot) ? before - 1
										       : index;
	}
	FOR_EACH_IN (const size_t, step, way)
		all[*step].holder = g_strdup(all[index].holder);
}

static void list_held(const struct search *search, GArray *held)
{
	struct start *starts = (struct start *)search->starts->data;
	size_t count = 0;
	for (size_t i = 0; i < search->starts->len; i++)
		if (!count || starts[i].page != starts[count - 1].page)
			starts[count++] = starts[i];
	for (size_t i = 0; i < count; i++) {
		target_addr end =
			ranges_at(search->unknown, ranges_search(search->unknown, starts[i].page))
				.end;
		struct held_range range = {
			{starts[i].page, i + 1 < count ? MIN(end, starts[i + 1].page) : end},
			starts[i].from == FROM_MAPPING ? NULL
						       : name_holder(search->analysis, &starts[i])};
		g_array_append_val(held, range);
	}
	bool *is_seen = g_new0(bool, count + 1);
	for (size_t i = 0; i < count; i++)
		inherit_holder(held, starts, i, is_seen);
	g_free(is_seen);
	struct held_range *all = (struct held_range *)held->data;
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		struct held_range range = all[i];
		all[i].holder = NULL;
		if (range.holder)
			all[kept++] = range;
	}
	g_array_set_size(held, kept);
}

GArray *mapping_holders_find(const struct analysis *analysis, const GArray *known)
{
	GArray *held = ARRAY_WITH_CLEAR(struct held_range, clear_held);
	if (analysis->memory.unexplained <
	    MAX(LEAST_BYTES, analysis->memory.allocated / LEAST_SHARE))
		return held;
	g_autoptr(GArray) unknown = ranges_create();
	g_autoptr(GArray) starts = ARRAY_OF(struct start);
	FOR_EACH_IN (const struct mapping, mapping, analysis->image->mappings)
		if (!mapping->path[0] && !mapping->shared && mapping->resident + mapping->swapped &&
		    !modules_find(analysis->image->modules, mapping->range.start))
			ranges_subtract(mapping->range, known, unknown);
	if (!unknown->len)
		return held;
	struct search search = {
		analysis,
		unknown,
		{ranges_at(unknown, 0).start, ranges_at(unknown, unknown->len - 1).end},
		PTHREAD_MUTEX_INITIALIZER,
		starts};
	scan_areas(&search);
	pool_run(analysis->pool, pool_tasks_for(analysis->heap->count, EDGES_BATCH), scan_batch,
		 &search);
	g_array_sort(starts, compare_starts);
	/* So many are no starts of mappings, but pointers to the objects of an allocator. */
	if (starts->len < MAX_POINTERS)
		list_held(&search, held);
	return held;
}
