#include "heap/readers.h"

#include "heap/damage.h"
#include "heap/store.h"
#include "heap/unsafe_code.h"

/* Each is defined in the folder of its name. */
extern const struct heap_reader glibc_reader, jemalloc_reader, tcmalloc_reader, mimalloc_reader,
	musl_reader, go_reader, ghc_reader, python_reader;

/* In the order in which they read. */
static const struct heap_reader *const readers[] = {
	&go_reader,
	&jemalloc_reader,
	&tcmalloc_reader,
	&mimalloc_reader,
	&musl_reader,
	/* It searches the memory that those before it leave. */
	&glibc_reader,
	/* It looks for pointers into the heaps before it. */
	&ghc_reader,
	&python_reader,
};

G_STATIC_ASSERT(G_N_ELEMENTS(readers) < MAX_READERS); /* cut.c has the last row */

struct heap *heap_create(struct pool *pool)
{
	struct heap *heap = g_new0(struct heap, 1);
	heap->readings = g_new0(struct reading, MAX_READERS);
	heap->claimed = ranges_create();
	heap->rootless = ranges_create();
	struct heap_store *store = heap->store = g_new0(struct heap_store, 1);
	store->pool = pool;
	store->large = ranges_create();
	store->sheets = ARRAY_WITH_CLEAR(struct big_array, (GDestroyNotify)big_array_release);
	pthread_mutex_init(&store->sheets_lock, NULL);
	store->per_worker = pool_alloc_per_worker(pool, sizeof(struct heap_worker));
	for (struct heap_worker *local = store->per_worker;
	     local < store->per_worker + pool_workers(pool); local++) {
		local->runs = ARRAY_OF(struct object_run);
		local->large = ranges_create();
		local->claimed = ranges_create();
		local->hidden = ranges_create();
	}
	return heap;
}

static void end_readings(struct heap *heap)
{
	for (struct reading *reading = heap->readings; reading < heap->readings + MAX_READERS;
	     reading++) {
		if (reading->state)
			reading->reader->destroy(reading->state);
		*reading = (struct reading){0};
	}
}

void heap_destroy(struct heap *heap)
{
	struct heap_store *store = heap->store;
	end_readings(heap);
	for (unsigned i = 0; i < pool_workers(store->pool); i++) {
		struct heap_worker *local = &store->per_worker[i];
		g_array_unref(local->runs);
		g_array_unref(local->large);
		g_array_unref(local->claimed);
		g_array_unref(local->hidden);
	}
	g_aligned_free(store->per_worker);
	g_array_unref(store->sheets);
	pthread_mutex_destroy(&store->sheets_lock);
	big_array_release(&store->packed);
	big_array_release(&store->flags);
	g_array_unref(store->large);
	g_free(store);
	object_index_release(&heap->index);
	g_array_unref(heap->claimed);
	g_array_unref(heap->rootless);
	g_free(heap->readings);
	g_free(heap);
}

struct plan *heap_plan(const GPtrArray *modules)
{
	struct plan *plan = plan_create();
	for (unsigned i = 0; i < G_N_ELEMENTS(readers); i++)
		if (readers[i]->plan)
			readers[i]->plan(modules, plan);
	ranges_normalise(plan->unsafe_code);
	unsafe_code_add_libraries(modules, plan->library_code);
	return plan;
}

void heap_plan_moment(const GPtrArray *modules, const struct peeker *peeker, struct plan *plan)
{
	for (unsigned i = 0; i < G_N_ELEMENTS(readers); i++)
		if (readers[i]->plan_moment)
			readers[i]->plan_moment(modules, peeker, plan);
}

static void append_ranges(GArray *to, const GArray *from)
{
	g_array_append_vals(to, from->data, from->len);
}

static void start_over(struct heap *heap, const struct image *image)
{
	struct heap_store *store = heap->store;
	end_readings(heap);
	heap->image = image;
	heap->count = store->sheets_taken = 0;
	heap->free_bytes = heap->returnable_bytes = heap->overhead_bytes = 0;
	g_array_set_size(heap->claimed, 0);
	append_ranges(g_array_set_size(heap->rootless, 0), image->stub_memory);
	for (unsigned i = 0; i < pool_workers(store->pool); i++) {
		struct heap_worker *local = &store->per_worker[i];
		local->next = local->sheet_end = NULL;
		local->room = local->resident = (struct range){0};
		g_array_set_size(local->runs, 0);
		g_array_set_size(local->large, 0);
	}
}

/* After each reader, so that the next can see what is claimed. */
static void gather_accounts(struct reading *reading)
{
	struct heap *heap = reading->heap;
	for (unsigned i = 0; i < pool_workers(heap->store->pool); i++) {
		struct heap_worker *local = &heap->store->per_worker[i];
		append_ranges(heap->claimed, local->claimed);
		append_ranges(heap->rootless, local->claimed);
		append_ranges(heap->rootless, local->hidden);
		reading->free_bytes += local->free_bytes;
		reading->overhead_bytes += local->overhead_bytes;
		heap->free_bytes += local->free_bytes;
		heap->returnable_bytes += local->returnable_bytes;
		heap->overhead_bytes += local->overhead_bytes;
		g_array_set_size(local->claimed, 0);
		g_array_set_size(local->hidden, 0);
		local->free_bytes = local->returnable_bytes = local->overhead_bytes = 0;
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
	for (unsigned i = 0; i < G_N_ELEMENTS(readers); i++) {
		heap->readings[i] =
			(struct reading){image, store->pool, notes, heap, readers[i], .row = i};
		heap->readings[i].is_found = readers[i]->read(&heap->readings[i]);
		gather_accounts(&heap->readings[i]);
	}
	for (unsigned i = 0; i < pool_workers(store->pool); i++)
		pool_count_objects(store->pool, i, reading_end_runs(&store->per_worker[i]));

	pool_enter_phase(store->pool, "index");
	if (!merge_objects(heap, notes, error))
		return false;
	object_index_build(&heap->index, store->pool, &heap->objects, heap->count);
	pool_enter_phase(store->pool, "runtimes");
	heap->is_found = heap->has_collected = false;
	FOR_EACH_READING (reading, heap) {
		if (reading->reader->adopt)
			reading->reader->adopt(reading);
		heap->is_found = true;
		heap->has_collected |= reading->reader->is_collected;
		gather_accounts(reading);
	}
	return true;
}

void heap_trim(struct heap *heap)
{
	g_array_set_size(heap->store->sheets, 0);
}
