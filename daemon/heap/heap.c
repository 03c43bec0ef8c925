#include "heap/heap.h"

#include "heap/damage.h"
#include "heap/store.h"

struct heap *heap_create(struct pool *pool)
{
	struct heap *heap = g_new0(struct heap, 1);
	heap->claimed = ranges_create();
	heap->rootless = ranges_create();
	struct heap_store *store = heap->store = g_new0(struct heap_store, 1);
	store->pool = pool;
	store->large = ranges_create();
	store->sheets = g_array_new(FALSE, TRUE, sizeof(struct big_array));
	g_array_set_clear_func(store->sheets, (GDestroyNotify)big_array_release);
	pthread_mutex_init(&store->sheets_lock, NULL);
	store->lanes = pool_alloc_lanes(pool, sizeof(struct heap_lane));
	for (struct heap_lane *lane = store->lanes; lane < store->lanes + pool_workers(pool);
	     lane++) {
		lane->runs = g_array_new(FALSE, FALSE, sizeof(struct object_run));
		lane->large = ranges_create();
		lane->claimed = ranges_create();
		lane->hidden = ranges_create();
	}
	return heap;
}

static void end_readings(struct heap_store *store)
{
	for (unsigned i = 0; i < heap_reader_count; i++) {
		if (store->readings[i].state)
			heap_readers[i]->destroy(g_steal_pointer(&store->readings[i].state));
		store->found[i] = false;
	}
}

void heap_destroy(struct heap *heap)
{
	struct heap_store *store = heap->store;
	end_readings(store);
	for (unsigned i = 0; i < pool_workers(store->pool); i++) {
		struct heap_lane *lane = &store->lanes[i];
		g_array_unref(lane->runs);
		g_array_unref(lane->large);
		g_array_unref(lane->claimed);
		g_array_unref(lane->hidden);
	}
	g_aligned_free(store->lanes);
	g_array_unref(store->sheets);
	pthread_mutex_destroy(&store->sheets_lock);
	big_array_release(&store->packed);
	big_array_release(&store->flags);
	g_array_unref(store->large);
	g_free(store);
	object_index_release(&heap->index);
	g_array_unref(heap->claimed);
	g_array_unref(heap->rootless);
	g_free(heap);
}

struct plan *heap_plan(const GPtrArray *modules)
{
	struct plan *plan = plan_create();
	for (unsigned i = 0; i < heap_reader_count; i++)
		if (heap_readers[i]->plan)
			heap_readers[i]->plan(modules, plan);
	ranges_normalise(plan->unsafe_code);
	return plan;
}

void heap_plan_moment(const GPtrArray *modules, const struct peeker *peeker, struct plan *plan)
{
	for (unsigned i = 0; i < heap_reader_count; i++)
		if (heap_readers[i]->plan_moment)
			heap_readers[i]->plan_moment(modules, peeker, plan);
}

static void append_ranges(GArray *to, const GArray *from)
{
	g_array_append_vals(to, from->data, from->len);
}

static void start_over(struct heap *heap, const struct image *image)
{
	struct heap_store *store = heap->store;
	end_readings(store);
	heap->image = image;
	heap->count = store->sheets_taken = 0;
	heap->free_bytes = heap->returnable_bytes = heap->overhead_bytes = 0;
	g_array_set_size(heap->claimed, 0);
	append_ranges(g_array_set_size(heap->rootless, 0), image->stub_memory);
	for (unsigned i = 0; i < pool_workers(store->pool); i++) {
		struct heap_lane *lane = &store->lanes[i];
		lane->next = lane->sheet_end = NULL;
		lane->room = lane->resident = (struct range){0};
		g_array_set_size(lane->runs, 0);
		g_array_set_size(lane->large, 0);
	}
}

/* After each reader, so that the next can see what is claimed. */
static void gather_accounts(struct heap *heap)
{
	for (unsigned i = 0; i < pool_workers(heap->store->pool); i++) {
		struct heap_lane *lane = &heap->store->lanes[i];
		append_ranges(heap->claimed, lane->claimed);
		append_ranges(heap->rootless, lane->claimed);
		append_ranges(heap->rootless, lane->hidden);
		heap->free_bytes += lane->free_bytes;
		heap->returnable_bytes += lane->returnable_bytes;
		heap->overhead_bytes += lane->overhead_bytes;
		g_array_set_size(lane->claimed, 0);
		g_array_set_size(lane->hidden, 0);
		lane->free_bytes = lane->returnable_bytes = lane->overhead_bytes = 0;
	}
	ranges_normalise(heap->claimed);
	ranges_normalise(heap->rootless);
}

bool heap_read(struct heap *heap, const struct image *image, struct notes *notes, GError **error)
{
	struct heap_store *store = heap->store;
	pool_enter_phase(store->pool, "objects");
	start_over(heap, image);
	damage_note_unsafe_threads(image, notes);
	for (unsigned i = 0; i < heap_reader_count; i++) {
		store->readings[i] = (struct reading){image, store->pool, notes, heap, i, NULL};
		store->found[i] = heap_readers[i]->read(&store->readings[i]);
		gather_accounts(heap);
	}
	for (unsigned i = 0; i < pool_workers(store->pool); i++)
		pool_count_objects(store->pool, i, reading_end_lane(&store->lanes[i]));

	pool_enter_phase(store->pool, "index");
	if (!merge_lanes(heap, notes, error))
		return false;
	object_index_build(&heap->index, store->pool, &heap->objects, heap->count);
	pool_enter_phase(store->pool, "runtimes");
	heap->has_collected = false;
	for (unsigned i = 0; i < heap_reader_count; i++) {
		if (store->found[i] && heap_readers[i]->adopt)
			heap_readers[i]->adopt(&store->readings[i]);
		heap->has_collected |= store->found[i] && heap_readers[i]->is_collected;
	}
	gather_accounts(heap);
	return true;
}

void heap_trim(struct heap *heap)
{
	g_array_set_size(heap->store->sheets, 0);
}

const struct reading *heap_reading(const struct heap *heap, unsigned reader)
{
	return heap->store->found[reader] ? &heap->store->readings[reader] : NULL;
}

const struct reading *heap_reading_by(const struct heap *heap, const struct heap_reader *reader)
{
	for (unsigned i = 0; i < heap_reader_count; i++)
		if ((!reader || heap_readers[i] == reader) && heap->store->found[i])
			return &heap->store->readings[i];
	return NULL;
}

const struct reading *heap_reading_of(const struct heap *heap, object_id id)
{
	return &heap->store->readings[heap->flags[id] & OBJECT_READER_MASK];
}
