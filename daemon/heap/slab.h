/* For allocators that cut pages into slots of one size, and cache some of the free ones. */
#pragma once

#include "heap/reader.h"

struct slab {
	target_addr start;
	uint32_t slot_size, slot_count;
	uint64_t *free; /* a bit per slot */
};

static inline size_t slab_bitmap_words(uint32_t slot_count)
{
	return ((size_t)slot_count + 63) / 64;
}

/* False if no slot starts at that address, or it is free already. */
static inline bool slab_mark_free(struct slab *slab, target_addr address)
{
	uint64_t offset = address - slab->start;
	uint32_t slot = (uint32_t)offset / slab->slot_size;
	uint64_t bit = UINT64_C(1) << slot % 64;
	if (slot >= slab->slot_count || (uint64_t)slot * slab->slot_size != offset ||
	    slab->free[slot / 64] & bit)
		return false;
	slab->free[slot / 64] |= bit;
	return true;
}

/* Prefetches a slab with many free slots, or walking its free list would miss at each step. */
PREFETCHER slab_prefetch(const struct image *image, const struct slab *slab, uint32_t free_count)
{
	enum {
		WORTHWHILE_SHARE = 8
	};
	uint64_t size = (uint64_t)slab->slot_count * slab->slot_size;
	uint64_t step = MAX(slab->slot_size, CACHE_LINE);
	const uint8_t *bytes = image_bytes(image, slab->start);
	if (free_count * step * WORTHWHILE_SHARE >= size)
		for (uint64_t at = 0; at < size; at += step)
			PREFETCH(bytes + at);
}

/* `cached` is an array of the target_addr that caches hold. Sort it before it is searched. */
void slab_cached_sort(GArray *cached);

/* The index of the first one at or after that address, or their number. */
size_t slab_cached_search(const GArray *cached, target_addr address);

/*
 * Reports the slab's objects, its free space with the cached slots, and the waste up to `end`.
 * `next_cached` is a place in that list at or before the slab, and moves past it. Returns whether
 * the slab has any object.
 */
bool slab_add(struct reading *reading, unsigned worker, struct slab *slab, target_addr end,
	      const GArray *cached, size_t *next_cached);
