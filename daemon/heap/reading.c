/*
 * What readers call to report objects, free space and overhead; see reader.h. Each worker keeps its
 * own lists and sums (store.h), so the usual call takes no lock. An object that lies after the last
 * one extends the current run, and any other starts a new run.
 */
#include <inttypes.h>

#include "heap/store.h"

static struct heap_worker *state_of(const struct reading *reading, unsigned worker)
{
	return &reading->heap->store->per_worker[worker];
}

static void end_run(struct heap_worker *local)
{
	if (!local->runs->len)
		return;
	struct object_run *run =
		&g_array_index(local->runs, struct object_run, local->runs->len - 1);
	run->count = local->next - run->from;
}

size_t reading_end_runs(struct heap_worker *local)
{
	end_run(local);
	size_t count = 0;
	for (guint i = 0; i < local->runs->len; i++)
		count += g_array_index(local->runs, struct object_run, i).count;
	return count;
}

static void take_sheet(struct heap_store *store, struct heap_worker *local)
{
	enum {
		SMALL_SHEET = 256 << 10
	};
	pthread_mutex_lock(&store->sheets_lock);
	guint index = store->sheets_taken++;
	g_array_set_size(store->sheets, MAX(store->sheets->len, index + 1));
	struct big_array *sheet = &g_array_index(store->sheets, struct big_array, index);
	/* Later ones are larger, since each takes a descriptor if it is spilled. */
	size_t size = 3 * HUGE_PAGE / 2 * (size_t)(1 + index / 32);
	local->next =
		big_array_reserve(sheet, index < pool_workers(store->pool) ? SMALL_SHEET : size);
	local->sheet_end = local->next + sheet->capacity / sizeof(uint64_t);
	pthread_mutex_unlock(&store->sheets_lock);
}

static bool start_run(const struct reading *reading, struct heap_worker *local, target_addr address,
		      uint64_t size, uint8_t flags)
{
	const struct image *image = reading->image;
	size_t index = ranges_search(image->mirrored, address);
	if (index < image->mirrored->len &&
	    range_holds(ranges_at(image->mirrored, index), address, size)) {
		local->room = ranges_at(image->mirrored, index);
	} else if (flags & OBJECT_UNCOUNTED && image_view(image, address, size)) {
		local->room = range_at(address, size);
	} else {
		return false;
	}
	end_run(local);
	if (local->next == local->sheet_end)
		take_sheet(reading->heap->store, local);
	struct object_run run = {.from = local->next, .flags = flags};
	g_array_append_val(local->runs, run);
	local->flags = flags;
	return true;
}

static inline void add(struct reading *reading, unsigned worker, target_addr address, uint64_t size,
		       uint8_t flags)
{
	struct heap_worker *local = state_of(reading, worker);
	bool continues = flags == local->flags && local->next != local->sheet_end &&
			 range_holds(local->room, address, size);
	if (G_UNLIKELY(!size || address % TARGET_WORD ||
		       (!continues && !start_run(reading, local, address, size, flags)))) {
		reading_note_damage(reading, address, NULL,
				    "it has an object at %#" PRIx64 ", where there can be none",
				    address);
		return;
	}
	*local->next++ = objects_pack(address, size);
	local->room.start = address + size;
	if (G_UNLIKELY(size >= OBJECT_IS_LARGE)) {
		struct range large = range_at(address, size);
		g_array_append_val(local->large, large);
	}
}

void reading_add_object(struct reading *reading, unsigned worker, target_addr address,
			uint64_t size)
{
	add(reading, worker, address, size, reading->row);
}

void reading_add_node(struct reading *reading, unsigned worker, target_addr address, uint64_t size)
{
	add(reading, worker, address, size, reading->row | OBJECT_UNCOUNTED);
}

static uint64_t resident_size(const struct image *image, struct heap_worker *local,
			      struct range range)
{
	if (range.start >= range.end)
		return 0;
	if (range_holds(local->resident, range.start, range_size(range)))
		return range_size(range);
	size_t index = ranges_search(image->resident, range.end - 1);
	if (index < image->resident->len)
		local->resident = ranges_at(image->resident, index);
	return image_resident_size(image, range);
}

void reading_add_free(struct reading *reading, unsigned worker, struct range range)
{
	struct heap_worker *local = state_of(reading, worker);
	local->free_bytes += resident_size(reading->image, local, range);
}

void reading_add_returnable(struct reading *reading, unsigned worker, struct range range)
{
	struct heap_worker *local = state_of(reading, worker);
	uint64_t size = resident_size(reading->image, local, range);
	local->free_bytes += size;
	local->returnable_bytes += size;
}

void reading_add_overhead(struct reading *reading, unsigned worker, struct range range)
{
	struct heap_worker *local = state_of(reading, worker);
	local->overhead_bytes += resident_size(reading->image, local, range);
}

void reading_add_overhead_bytes(struct reading *reading, unsigned worker, uint64_t resident_bytes)
{
	state_of(reading, worker)->overhead_bytes += resident_bytes;
}

void reading_claim(struct reading *reading, unsigned worker, struct range range)
{
	ranges_add(state_of(reading, worker)->claimed, range);
}

void reading_hide_roots(struct reading *reading, unsigned worker, struct range range)
{
	ranges_add(state_of(reading, worker)->hidden, range);
}

struct checkpoint {
	struct heap_worker local;
	guint runs, large;
};

void reading_try(struct reading *reading, size_t count, pool_task *task, void *context,
		 const bool *is_wrong)
{
	struct heap_store *store = reading->heap->store;
	struct checkpoint *before = pool_alloc_per_worker(store->pool, sizeof(*before));
	guint sheets_taken = store->sheets_taken;
	for (unsigned i = 0; i < pool_workers(store->pool); i++) {
		const struct heap_worker *local = &store->per_worker[i];
		before[i] = (struct checkpoint){*local, local->runs->len, local->large->len};
	}
	pool_run(store->pool, count, task, context);
	for (unsigned i = 0; *is_wrong && i < pool_workers(store->pool); i++) {
		struct heap_worker *local = &store->per_worker[i];
		*local = before[i].local;
		g_array_set_size(local->runs, before[i].runs);
		g_array_set_size(local->large, before[i].large);
		store->sheets_taken = sheets_taken;
	}
	g_aligned_free(before);
}

void reading_adopt(struct reading *reading, object_id id)
{
	uint8_t *flags = &reading->heap->flags[id];
	*flags = (*flags & ~OBJECT_READER_MASK) | reading->row;
}
