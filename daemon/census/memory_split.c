#include "census/memory_split.h"

enum {
	OBJECTS_PER_TASK = 1 << 16
};

struct counting {
	const struct graph *graph;
	struct memory_split *split;
};

static void add(uint64_t *sum, uint64_t amount)
{
	__atomic_fetch_add(sum, amount, __ATOMIC_RELAXED);
}

static void count_objects(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	const struct counting *counting = context;
	const struct graph *graph = counting->graph;
	const struct heap *heap = graph->heap;
	const GArray *resident = heap->image->resident;
	struct memory_split part = {0};
	struct range run = {0};
	size_t end = MIN((task + 1) * OBJECTS_PER_TASK, heap->count);
	for (object_id id = task * OBJECTS_PER_TASK; id < end; id++) {
		struct range object = range_at(heap_address(heap, id), heap_size(heap, id));
		uint64_t size = range_size(object), absent = 0;
		if (G_UNLIKELY(object.start < run.start || object.end > run.end)) {
			absent = size - ranges_common_size(resident, object);
			size_t next = ranges_search(resident, object.end);
			run = next < resident->len ? ranges_at(resident, next) : run;
		}
		if (graph_counts(graph, id)) {
			part.objects++;
			part.allocated += size;
			part.unreachable += graph->reached[id] ? 0 : size;
			part.not_resident += absent;
		} else if (!(heap->flags[id] & OBJECT_UNCOUNTED)) {
			part.allocator_free += size - absent;
		}
	}
	add(&counting->split->objects, part.objects);
	add(&counting->split->allocated, part.allocated);
	add(&counting->split->unreachable, part.unreachable);
	add(&counting->split->not_resident, part.not_resident);
	add(&counting->split->allocator_free, part.allocator_free);
	/* A collector moves or frees garbage, whatever its neighbours. */
	add(&counting->split->free_returnable, part.allocator_free);
}

/* Anonymous memory whose use is known: stacks, .bss, and the stub's own. */
static GArray *find_known(const struct graph *graph)
{
	const struct image *image = graph->heap->image;
	GArray *known = g_array_copy(graph->roots.stacks);
	g_array_append_vals(known, image->stub_memory->data, image->stub_memory->len);
	for (guint i = 0; i < image->modules->len; i++)
		ranges_add(known, modules_at(image->modules, i)->range);
	ranges_normalise(known);
	return known;
}

static void count_mapping(const struct heap *heap, const struct mapping *mapping,
			  const GArray *known, struct memory_split *split)
{
	bool is_claimed = ranges_common_size(heap->claimed, mapping->range);
	if (mapping->contents != MAPPING_SENT || (!mapping_is_anonymous(mapping) && !is_claimed)) {
		bool is_known =
			!mapping_is_anonymous(mapping) || ranges_have(known, mapping->range.start);
		*(is_known ? &split->other : &split->unexplained) += mapping->resident;
		return;
	}
	/* By its pages, which are of the same moment as the objects. */
	g_autoptr(GArray) unclaimed = ranges_create();
	g_autoptr(GArray) resident = ranges_create();
	ranges_subtract(mapping->range, heap->claimed, unclaimed);
	for (guint i = 0; i < unclaimed->len; i++)
		ranges_intersect(ranges_at(unclaimed, i), heap->image->resident, resident);
	for (guint i = 0; i < resident->len; i++) {
		struct range range = ranges_at(resident, i);
		uint64_t other = mapping_is_anonymous(mapping) ? ranges_common_size(known, range)
							       : range_size(range);
		split->other += other;
		split->unexplained += range_size(range) - other;
	}
}

struct memory_split memory_split_count(const struct graph *graph, struct pool *pool)
{
	const struct heap *heap = graph->heap;
	struct memory_split split = {.allocator_free = heap->free_bytes,
				     .free_returnable = heap->returnable_bytes,
				     .free_pinned = heap->free_bytes - heap->returnable_bytes,
				     .allocator_overhead = heap->overhead_bytes,
				     .rss = heap->image->rss};
	pool_run(pool, pool_tasks_for(heap->count, OBJECTS_PER_TASK), count_objects,
		 &(struct counting){graph, &split});
	g_autoptr(GArray) known = find_known(graph);
	for (guint i = 0; i < heap->image->mappings->len; i++)
		count_mapping(heap, image_mapping(heap->image, i), known, &split);
	return split;
}
