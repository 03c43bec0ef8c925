#include "census/memory_split.h"

#include <string.h>

#include "heap/cut.h"

enum {
	OBJECTS_PER_TASK = 1 << 16
};

struct counting {
	const struct graph *graph;
	struct memory_split *split;
	struct object_split *by_reader;
};

static void add(uint64_t *sum, uint64_t amount)
{
	__atomic_fetch_add(sum, amount, __ATOMIC_RELAXED);
}

/* Goes on while the objects are one reader's, and returns the next id. */
static object_id count_run(const struct counting *counting, object_id id, object_id end)
{
	const struct graph *graph = counting->graph;
	const struct heap *heap = graph->heap;
	const GArray *resident = heap->image->resident;
	struct object_split part = {0};
	uint64_t unreachable = 0, unreachable_absent = 0;
	struct range run = {0};
	uint8_t flags = heap->flags[id];
	for (; id < end && heap->flags[id] == flags; id++) {
		struct range object = range_at(heap_address(heap, id), heap_size(heap, id));
		uint64_t size = range_size(object), absent = 0;
		if (G_UNLIKELY(object.start < run.start || object.end > run.end)) {
			absent = size - ranges_common_size(resident, object);
			size_t next = ranges_search(resident, object.end);
			run = next < resident->len ? ranges_at(resident, next) : run;
		}
		if (graph_counts(graph, id)) {
			part.count++;
			part.resident += size - absent;
			part.not_resident += absent;
			unreachable += graph->reached[id] ? 0 : size;
			unreachable_absent += graph->reached[id] ? 0 : absent;
		} else if (!(flags & OBJECT_UNCOUNTED)) {
			part.garbage += size - absent;
		}
	}
	struct object_split *sum = &counting->by_reader[flags & OBJECT_READER_MASK];
	add(&sum->count, part.count);
	add(&sum->resident, part.resident);
	add(&sum->not_resident, part.not_resident);
	add(&sum->garbage, part.garbage);
	add(&counting->split->unreachable, unreachable);
	add(&counting->split->unreachable_not_resident, unreachable_absent);
	return id;
}

static void count_objects(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	const struct counting *counting = context;
	size_t end = MIN((task + 1) * OBJECTS_PER_TASK, counting->graph->heap->count);
	for (object_id id = task * OBJECTS_PER_TASK; id < end;)
		id = count_run(counting, id, end);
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

struct memory_split memory_split_count(const struct graph *graph, struct pool *pool,
				       struct object_split by_reader[MAX_READERS])
{
	const struct heap *heap = graph->heap;
	struct memory_split split = {.allocator_free = heap->free_bytes,
				     .free_returnable = heap->returnable_bytes,
				     .free_pinned = heap->free_bytes - heap->returnable_bytes,
				     .allocator_overhead = heap->overhead_bytes,
				     .rss = heap->image->rss,
				     .processes = 1,
				     .mappings = heap->image->mappings->len};
	memset(by_reader, 0, MAX_READERS * sizeof(*by_reader));
	pool_run(pool, pool_tasks_for(heap->count, OBJECTS_PER_TASK), count_objects,
		 &(struct counting){graph, &split, by_reader});
	for (const struct object_split *part = by_reader; part < by_reader + MAX_READERS; part++) {
		split.objects += part->count;
		split.allocated += part->resident + part->not_resident;
		split.not_resident += part->not_resident;
		/* A collector moves or frees garbage, whatever its neighbours. */
		split.allocator_free += part->garbage;
		split.free_returnable += part->garbage;
	}
	FOR_EACH_IN (const struct thread, thread, heap->image->threads)
		split.threads += !thread->is_stub;
	g_autoptr(GArray) known = find_known(graph);
	FOR_EACH_IN (const struct mapping, mapping, heap->image->mappings) {
		count_mapping(heap, mapping, known, &split);
		split.pss += mapping->pss;
	}
	return split;
}

void memory_split_add_mapped(struct memory_split *split, const struct graph *graph,
			     struct pool *pool, struct object_split by_reader[MAX_READERS])
{
	struct object_split unused[MAX_READERS];
	struct memory_split cut = memory_split_count(graph, pool, unused);
	uint64_t absent = cut.not_resident - split->not_resident;
	by_reader[POOL_ROW] = (struct object_split){
		.resident = cut.allocated - split->allocated - absent, .not_resident = absent};
	cut.objects = split->objects;
	*split = cut;
}

void memory_split_add(struct memory_split *sum, const struct memory_split *more)
{
	for (size_t at = 0; at < sizeof(*sum); at += sizeof(uint64_t))
		G_STRUCT_MEMBER(uint64_t, sum, at) += G_STRUCT_MEMBER(uint64_t, more, at);
}
