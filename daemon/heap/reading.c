/* What readers call to report their finds. */
#include <inttypes.h>

#include "heap/store.h"

static struct heap_lane *lane_of(const struct reading *reading, unsigned worker)
{
	return &reading->heap->store->lanes[worker];
}

static bool start_run(const struct reading *reading, struct heap_lane *lane, target_addr address,
		      uint64_t size, uint8_t flags)
{
	const struct image *image = reading->image;
	size_t index = ranges_search(image->mirrored, address);
	if (index < image->mirrored->len &&
	    range_holds(ranges_at(image->mirrored, index), address, size)) {
		lane->room = ranges_at(image->mirrored, index);
	} else if (flags & OBJECT_UNCOUNTED && image_view(image, address, size)) {
		lane->room = range_at(address, size);
	} else {
		return false;
	}
	struct object_run run = {.first = lane->count, .flags = flags};
	g_array_append_val(lane->runs, run);
	lane->flags = flags;
	return true;
}

static inline void add(struct reading *reading, unsigned worker, target_addr address, uint64_t size,
		       uint8_t flags)
{
	struct heap_lane *lane = lane_of(reading, worker);
	bool continues = flags == lane->flags && range_holds(lane->room, address, size);
	if (G_UNLIKELY(!size || address % TARGET_WORD ||
		       (!continues && !start_run(reading, lane, address, size, flags)))) {
		notes_add(reading->notes, NOTE_INCONSISTENT,
			  "the %s heap is damaged: it has an object at %#" PRIx64
			  ", where there can be none",
			  heap_readers[reading->reader]->name, address);
		return;
	}
	size_t needed = (lane->count + 1) * sizeof(uint64_t);
	if (G_UNLIKELY(needed > lane->packed.capacity))
		big_array_reserve(&lane->packed, needed);
	((uint64_t *)lane->packed.data)[lane->count++] = objects_pack(address, size);
	lane->room.start = address + size;
	if (G_UNLIKELY(size >= OBJECT_IS_LARGE)) {
		struct range large = range_at(address, size);
		g_array_append_val(lane->large, large);
	}
}

void reading_add_object(struct reading *reading, unsigned worker, target_addr address,
			uint64_t size)
{
	add(reading, worker, address, size, reading->reader);
}

void reading_add_node(struct reading *reading, unsigned worker, target_addr address, uint64_t size)
{
	add(reading, worker, address, size, reading->reader | OBJECT_UNCOUNTED);
}

static uint64_t resident_size(const struct image *image, struct heap_lane *lane, struct range range)
{
	if (range.start >= range.end)
		return 0;
	if (range_holds(lane->resident, range.start, range_size(range)))
		return range_size(range);
	size_t index = ranges_search(image->resident, range.end - 1);
	if (index < image->resident->len)
		lane->resident = ranges_at(image->resident, index);
	return image_resident_size(image, range);
}

void reading_add_free(struct reading *reading, unsigned worker, struct range range)
{
	struct heap_lane *lane = lane_of(reading, worker);
	lane->free_bytes += resident_size(reading->image, lane, range);
}

void reading_add_overhead(struct reading *reading, unsigned worker, struct range range)
{
	struct heap_lane *lane = lane_of(reading, worker);
	lane->overhead_bytes += resident_size(reading->image, lane, range);
}

void reading_add_overhead_bytes(struct reading *reading, unsigned worker, uint64_t resident_bytes)
{
	lane_of(reading, worker)->overhead_bytes += resident_bytes;
}

void reading_claim(struct reading *reading, unsigned worker, struct range range)
{
	ranges_add(lane_of(reading, worker)->claimed, range);
}

void reading_hide_roots(struct reading *reading, unsigned worker, struct range range)
{
	ranges_add(lane_of(reading, worker)->hidden, range);
}

void reading_adopt(struct reading *reading, object_id id)
{
	uint8_t *flags = &reading->heap->flags[id];
	*flags = (*flags & ~OBJECT_READER_MASK) | reading->reader;
}
