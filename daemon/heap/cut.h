/*
 * Cuts pools into their pieces, which then are objects like any other. The pieces of a pool imply
 * pointers to its first piece and from it, so they are reachable or lost together, as the block
 * was.
 */
#pragma once

#include "heap/reader.h"

struct heap_piece {
	struct range range;
	uint8_t flags; /* those of enum object_flags that are for pieces */
	bool begins_pool;
};

/* Pieces belong to a reader of their own, in a row that no other has. */
enum {
	POOL_ROW = MAX_READERS - 1
};

static inline bool heap_has_pools(const struct heap *heap)
{
	return G_UNLIKELY(heap->readings[POOL_ROW].state);
}

static inline bool heap_is_piece(const struct heap *heap, object_id id)
{
	return (heap->flags[id] & OBJECT_READER_MASK) == POOL_ROW;
}

/* Whether it is an item at the very start of a pool, so that pointers to the pool lead to it. */
static inline bool heap_is_first_item(const struct heap *heap, object_id id)
{
	return heap_has_pools(heap) && heap->flags[id] & OBJECT_FIRST_ITEM;
}

/* False if a runtime keeps something by the objects' ids, which cutting would change. */
bool heap_can_be_cut(const struct heap *heap);

/*
 * The pieces are in address order. Each pool fills one object, which it replaces, or lies in memory
 * that no reader claims. The graph must be built again.
 */
void heap_cut(struct heap *heap, const GArray *pieces);
