/*
 * The pointers from each object into objects, in field order. They are adjacency lists in
 * compressed sparse row form, cut into batches of objects so that workers can fill them in
 * parallel: each batch has one array of edges, and an offset into it for each object.
 */
#pragma once

#include "graph/scan.h"

enum {
	EDGES_BATCH_SHIFT = 12,
	EDGES_BATCH = 1 << EDGES_BATCH_SHIFT,
	EDGES_SLACK = 4, /* so many can be read from the start of any list, however short it is */
};

struct edges {
	const edge **batches;   /* each batch of objects has its edges in one piece */
	const uint32_t *starts; /* within the batch; a batch has one more entry, for its end */
	const uint16_t *words;  /* per object: which words its edges come from; see scan.h */
	uint64_t count;
	object_id object_count;
	struct edges_store *store;
};

struct edge_list {
	const edge *at;
	uint32_t count;
};

static inline struct edge_list edges_of(const struct edges *edges, object_id id)
{
	size_t batch = id >> EDGES_BATCH_SHIFT;
	const uint32_t *start = &edges->starts[id + batch];
	return (struct edge_list){edges->batches[batch] + start[0], start[1] - start[0]};
}

/* Where the edges of that object's batch end. */
static inline const edge *edges_batch_end(const struct edges *edges, const struct heap *heap,
					  object_id id)
{
	struct edge_list last = edges_of(edges, MIN(id | (EDGES_BATCH - 1), heap->count - 1));
	return last.at + last.count;
}

/* Starts to load what a later edges_of() will need. */
PREFETCHER edges_prefetch_start(const struct edges *edges, object_id id)
{
	PREFETCH(&edges->starts[id + (id >> EDGES_BATCH_SHIFT)]);
}

/*
 * Starts to load an object's edges before it is known where they are. That halves the wait of a
 * walk that cannot look ahead, if the batch's objects have about equally many.
 */
PREFETCHER edges_prefetch_guess(const struct edges *edges, object_id id)
{
	size_t batch = id >> EDGES_BATCH_SHIFT;
	size_t last = MIN((batch + 1) * EDGES_BATCH, edges->object_count);
	size_t guess = (size_t)edges->starts[last + batch] * (id % EDGES_BATCH) / EDGES_BATCH;
	PREFETCH(edges->batches[batch] + guess);
}

/* Scans every object, on all workers. `edges` starts zeroed, and reuses its memory after that. */
void edges_find(struct edges *edges, struct pool *pool, const struct heap *heap,
		struct notes *notes);
void edges_release(struct edges *edges);

/* `slot` is where the pointer lies, or 0 if a runtime only implies it. False ends the visit. */
typedef bool edge_visitor(void *context, target_addr slot, edge to);

/* Finds an object's edges again, with their places: the same ones, in the same order. */
void edges_visit(const struct heap *heap, object_id id, edge_visitor *visit, void *context);
