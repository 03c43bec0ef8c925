#include "graph/edges.h"

#include <string.h>

/* Each worker appends to an array of its own, so no edge is counted first or copied later. */
struct edges_worker {
	_Alignas(CACHE_LINE) struct big_array edges;
	size_t count;
};

/* Where a batch's edges begin. It is an index, since a worker's array moves as it grows. */
struct batch_place {
	unsigned worker;
	size_t first;
};

struct edges_store {
	struct pool *pool;
	const struct heap *heap;
	struct notes *notes;
	struct edges_worker *per_worker;
	struct big_array places, batches, starts, words;
};

struct batch {
	struct edges_worker *local;
	object_id first;
	size_t first_edge;
	uint32_t *ends; /* of each object's edges, or 0 if it has none */
	uint16_t *words;
};

static void append_edges(struct scan *scan, const struct found_pointer *found, size_t count)
{
	const struct batch *batch = scan->context;
	struct edges_worker *local = batch->local;
	size_t in_batch = local->count - batch->first_edge;
	if (in_batch + count > UINT32_MAX) {
		scan->stopped = true;
		return;
	}
	edge *to = (edge *)big_array_reserve(&local->edges, (local->count + count) * sizeof(edge)) +
		   local->count;
	for (size_t i = 0; i < count; i++) {
		to[i] = found[i].to;
		batch->ends[found[i].owner - batch->first] = in_batch + i + 1;
		batch->words[found[i].owner - batch->first] |= found[i].word;
	}
	local->count += count;
}

static void find_batch(void *context, unsigned worker, size_t task)
{
	struct edges_store *store = context;
	struct edges_worker *local = &store->per_worker[worker];
	object_id first = task * EDGES_BATCH;
	size_t count = MIN(store->heap->count - first, EDGES_BATCH);
	uint32_t *starts = (uint32_t *)store->starts.data + first + task;
	struct batch batch = {local, first, local->count, starts + 1,
			      (uint16_t *)store->words.data + first};
	((struct batch_place *)store->places.data)[task] =
		(struct batch_place){worker, local->count};
	memset(starts, 0, (count + 1) * sizeof(*starts));
	memset(batch.words, 0, count * sizeof(*batch.words));

	struct scan scan;
	scan_start(&scan, store->heap, append_edges, &batch);
	scan_objects(&scan, first, first + count);
	scan_flush(&scan);
	if (scan.stopped)
		notes_add(
			store->notes, NOTE_PARTIAL,
			"a few objects hold over 4 billion pointers, of which the later ones were not followed");
	/* An object with no edges ends where the one before it does. */
	uint32_t end = 0;
	for (size_t i = 1; i <= count; i++)
		starts[i] = end = MAX(end, starts[i]);
	pool_count_objects(store->pool, worker, count);
}

void edges_find(struct edges *edges, struct pool *pool, const struct heap *heap,
		struct notes *notes)
{
	if (!edges->store) {
		edges->store = g_new0(struct edges_store, 1);
		edges->store->pool = pool;
		edges->store->per_worker = pool_alloc_per_worker(pool, sizeof(struct edges_worker));
	}
	struct edges_store *store = edges->store;
	store->heap = heap;
	store->notes = notes;
	size_t batches = pool_tasks_for(heap->count, EDGES_BATCH);
	const struct batch_place *places =
		big_array_reserve(&store->places, batches * sizeof(*places));
	edges->batches = big_array_reserve(&store->batches, batches * sizeof(edge *));
	edges->starts =
		big_array_reserve(&store->starts, (heap->count + batches) * sizeof(uint32_t));
	edges->words = big_array_reserve(&store->words, heap->count * sizeof(uint16_t));
	for (unsigned i = 0; i < pool_workers(pool); i++)
		store->per_worker[i].count = 0;

	pool_run(pool, batches, find_batch, store);

	edges->count = 0;
	edges->object_count = heap->count;
	for (struct edges_worker *local = store->per_worker;
	     local < store->per_worker + pool_workers(pool); local++) {
		big_array_reserve(&local->edges, (local->count + EDGES_SLACK) * sizeof(edge));
		big_array_trim(&local->edges, (local->count + EDGES_SLACK) * sizeof(edge));
		edges->count += local->count;
	}
	for (size_t i = 0; i < batches; i++)
		edges->batches[i] =
			(edge *)store->per_worker[places[i].worker].edges.data + places[i].first;
}

void edges_release(struct edges *edges)
{
	struct edges_store *store = edges->store;
	if (!store)
		return;
	for (unsigned i = 0; i < pool_workers(store->pool); i++)
		big_array_release(&store->per_worker[i].edges);
	g_aligned_free(store->per_worker);
	big_array_release(&store->places);
	big_array_release(&store->batches);
	big_array_release(&store->starts);
	big_array_release(&store->words);
	g_free(store);
}

struct visit {
	edge_visitor *visit;
	void *context;
};

static void visit_found(struct scan *scan, const struct found_pointer *found, size_t count)
{
	const struct visit *visit = scan->context;
	for (size_t i = 0; i < count && !scan->stopped; i++)
		scan->stopped = !visit->visit(visit->context, found[i].slot, found[i].to);
}

void edges_visit(const struct heap *heap, object_id id, edge_visitor *visit, void *context)
{
	struct scan scan;
	struct visit visiting = {visit, context};
	scan_start(&scan, heap, visit_found, &visiting);
	scan_objects(&scan, id, id + 1);
	scan_flush(&scan);
}
