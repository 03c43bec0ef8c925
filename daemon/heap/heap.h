/*
 * The objects of an image, from all readers together. Ids are dense and follow the addresses. A
 * heap is read again for each sample, and keeps its memory in between.
 */
#pragma once

#include "base/notes.h"
#include "base/pool.h"
#include "heap/object_index.h"
#include "image/image.h"
#include "image/plan.h"

enum object_flags {
	OBJECT_READER_MASK = 0x0f, /* the owning reader's row */
	MAX_READERS = OBJECT_READER_MASK + 1,
	OBJECT_UNCOUNTED = 0x10, /* a node of the graph only */
	/* Pieces of a pool (cut.h). One piece of each has neither, and stands for the allocation.
	 */
	OBJECT_ITEM = 0x20,
	OBJECT_REMNANT = 0x40, /* a gap between items: its bytes count, and it does not */
	OBJECT_FIRST_ITEM = 0x80,
};

struct heap {
	const struct image *image;
	object_id count;
	struct objects objects;
	uint8_t *flags;
	struct object_index index;

	GArray *claimed;  /* ranges that readers account for */
	GArray *rootless; /* ranges: those, the hidden ones, and the stub's memory */
	uint64_t free_bytes, overhead_bytes; /* resident */
	uint64_t returnable_bytes;           /* a part of the free ones */
	bool is_found;                       /* whether any reader found a heap */
	bool has_collected;                  /* whether a reader with `is_collected` found a heap */

	/* For the caller to set. */
	bool has_full_keys;                /* runtimes name types with their package and version */
	const struct notes *earlier_notes; /* of the capture that is being taken again, or NULL */

	struct reading *readings; /* one for each reader, by its row */
	struct heap_store *store;
};

static inline target_addr heap_address(const struct heap *heap, object_id id)
{
	return objects_address(&heap->objects, id);
}

static inline uint64_t heap_size(const struct heap *heap, object_id id)
{
	return objects_size(&heap->objects, id);
}

/* What it adds to a count of objects. */
static inline unsigned heap_weight(const struct heap *heap, object_id id)
{
	return !(heap->flags[id] & OBJECT_REMNANT);
}

/* All heap_size() bytes are there, unless it is OBJECT_UNCOUNTED: those need image_view(). */
static inline const uint8_t *heap_bytes(const struct heap *heap, object_id id)
{
	return image_bytes(heap->image, heap_address(heap, id));
}

/* The object that holds the address or, failing that, ends just before it; else NO_OBJECT. */
static inline object_id heap_find(const struct heap *heap, target_addr address)
{
	return object_index_find(&heap->index, address) & ~OBJECT_INTERIOR;
}

/* The object that starts exactly there, or NO_OBJECT. */
static inline object_id heap_find_start(const struct heap *heap, target_addr address)
{
	uint32_t found = object_index_find(&heap->index, address);
	return found & OBJECT_INTERIOR ? NO_OBJECT : found;
}

/* Starts to load what a later heap_find() of this address will need. */
PREFETCHER heap_prefetch_find(const struct heap *heap, target_addr address)
{
	object_index_prefetch(&heap->index, address);
}
