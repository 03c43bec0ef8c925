#include "heap/slab.h"

#include <inttypes.h>

void slab_cached_sort(GArray *cached)
{
	g_array_sort(cached, ranges_compare_addresses);
}

size_t slab_cached_search(const GArray *cached, target_addr address)
{
	return COUNT_LEADING(i, cached->len, g_array_index(cached, target_addr, i) < address);
}

static struct range slots_range(const struct slab *slab, uint32_t first, uint32_t end)
{
	return range_at(slab->start + (uint64_t)first * slab->slot_size,
			(uint64_t)(end - first) * slab->slot_size);
}

/* Returns one that could not be marked, or 0. */
static target_addr mark_cached(struct slab *slab, const GArray *cached, size_t *next)
{
	target_addr end = slots_range(slab, 0, slab->slot_count).end, faulty = 0;
	for (; *next < cached->len; ++*next) {
		target_addr address = g_array_index(cached, target_addr, *next);
		if (address >= end)
			break;
		if (address >= slab->start && !slab_mark_free(slab, address))
			faulty = faulty ?: address;
	}
	return faulty;
}

/* The first slot from there on that is free, or that is not; else their number. */
static inline uint32_t find_slot(const struct slab *slab, uint32_t slot, bool is_free)
{
	for (; slot < slab->slot_count; slot = align_up(slot + 1, 64)) {
		uint64_t word = slab->free[slot / 64];
		word = (is_free ? word : ~word) >> slot % 64;
		if (word)
			return MIN(slot + __builtin_ctzll(word), slab->slot_count);
	}
	return slab->slot_count;
}

bool slab_add(struct reading *reading, unsigned worker, struct slab *slab, target_addr end,
	      const GArray *cached, size_t *next_cached)
{
	target_addr faulty = mark_cached(slab, cached, next_cached);
	if (faulty)
		reading_note_damage(reading, faulty, "a double free",
				    "the object at %#" PRIx64 " is free twice over", faulty);
	if (find_slot(slab, 0, false) == slab->slot_count) {
		reading_add_returnable(reading, worker, (struct range){slab->start, end});
		return false;
	}
	reading_add_overhead(reading, worker,
			     (struct range){slots_range(slab, 0, slab->slot_count).end, end});
	for (uint32_t slot = 0; slot < slab->slot_count;) {
		uint32_t first_free = find_slot(slab, slot, true);
		struct range used = slots_range(slab, slot, first_free);
		for (target_addr at = used.start; at < used.end; at += slab->slot_size)
			reading_add_object(reading, worker, at, slab->slot_size);
		slot = find_slot(slab, first_free, false);
		reading_add_free(reading, worker, slots_range(slab, first_free, slot));
	}
	return true;
}
