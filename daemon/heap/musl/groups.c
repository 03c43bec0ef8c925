/*
 * Cuts the groups into objects. A small group lies in a slot of a larger one, so the walk starts at
 * the outermost, in address order, and descends; objects then come in ascending order. An object
 * may start anywhere in its slot, and the slot's header and last bytes tell where it starts and
 * ends.
 */
#include <inttypes.h>
#include <string.h>

#include "heap/musl/internal.h"

enum {
	GROUPS_PER_TASK = 64,
	HEADER = sizeof(struct slot_header),
	RECORDS_PER_AREA = (TARGET_PAGE - sizeof(struct area)) / sizeof(struct record),
};

struct outer_group {
	struct range range;
	target_addr record;
};

struct walk {
	struct reading *reading;
	const GArray *areas;
	GArray *groups;     /* struct outer_group */
	uint64_t unvisited; /* of the records in use */
};

struct visit {
	const struct walk *walk;
	const struct image *image;
	unsigned worker;
	uint64_t visited;
	target_addr done; /* all before this is accounted for */
	bool is_resident; /* all of the outer group, so overhead can simply be added up */
	uint64_t overhead;
};

static struct record record_at(const struct image *image, target_addr address)
{
	struct record record;
	memcpy(&record, image_bytes(image, address), sizeof(record));
	return record;
}

/* get_stride(), or 0 for a class that there is not. */
static uint64_t slot_size(const struct record *record)
{
	if (!record->last_slot && record->mapped_pages)
		return (uint64_t)record->mapped_pages * TARGET_PAGE - UNIT;
	return record->size_class < CLASS_COUNT ? UNIT * class_units[record->size_class] : 0;
}

static uint64_t group_size(const struct record *record)
{
	return UNIT + slot_size(record) * (record->last_slot + 1);
}

static uint32_t used_slots(const struct record *record)
{
	return ~(record->available | record->freed) & ((UINT64_C(2) << record->last_slot) - 1);
}

/* Takes what lies between the last object or free slot and this range for overhead. */
static inline void move_past(struct visit *visit, struct range range)
{
	if (visit->is_resident)
		visit->overhead += range.start - visit->done;
	else
		reading_add_overhead(visit->walk->reading, visit->worker,
				     (struct range){visit->done, range.start});
	visit->done = range.end;
}

static void take_free(struct visit *visit, struct range slot)
{
	move_past(visit, slot);
	reading_add_free(visit->walk->reading, visit->worker, slot);
}

static void take_slots(struct visit *visit, const struct record *record);

static bool take_inner_group(struct visit *visit, struct range room)
{
	target_addr address = load_u64(image_bytes(visit->image, room.start));
	if (!ranges_hold(visit->walk->areas, address, sizeof(struct record)))
		return false;
	struct record record = record_at(visit->image, address);
	/* Its last slot ends with the header of a next one, which is the outer slot's. */
	if (record.group != room.start || record.mapped_pages || !slot_size(&record) ||
	    group_size(&record) > MIN(range_size(room) + HEADER, LARGEST_INNER_GROUP))
		return false;
	take_slots(visit, &record);
	return true;
}

static inline struct slot_header header_before(const uint8_t *bytes)
{
	struct slot_header header;
	memcpy(&header, bytes - HEADER, HEADER);
	return header;
}

/* For a slot that its record says is in use. False if the slot makes no sense. */
static inline bool take_slot(struct visit *visit, struct range slot, const uint8_t *bytes,
			     unsigned index)
{
	uint64_t start = 0, end = range_size(slot);
	struct slot_header header = header_before(bytes);
	if (header.kind == KIND_MOVED && !header.index) {
		start = (uint64_t)header.offset * UNIT;
		if (start >= end)
			return false;
		header = header_before(bytes + start);
	}
	if (G_UNLIKELY(header.kind == KIND_MOVED)) {
		/* A thread is about to free it, or has only just been given it. */
		take_free(visit, slot);
		return header.index == INDEX_FREED;
	}
	if (header.index != index)
		return false;
	if (header.kind == KIND_GROUP)
		return take_inner_group(visit, (struct range){slot.start + start, slot.end});
	uint64_t tail = header.kind == KIND_LONG_TAIL ? load_u32(bytes + end - sizeof(uint32_t))
						      : header.kind;
	if (tail > end - start)
		return false;
	/* What malloc(0) returns has to be counted too. */
	struct range object = range_at(slot.start + start, MAX(end - start - tail, 1));
	move_past(visit, object);
	reading_add_object(visit->walk->reading, visit->worker, object.start, range_size(object));
	return true;
}

/*
 * An alignment of 1 MiB or more can move an object further than its slot's header can say. Nothing
 * was written on the way, so the object's header is the first that has `is_far`.
 */
static bool take_far_object(struct visit *visit, struct range slot, const uint8_t *bytes)
{
	enum {
		FAR = UNIT << 16
	};
	for (target_addr at = align_up(slot.start + FAR, FAR); at < slot.end; at += FAR) {
		uint64_t start = at - slot.start;
		if (header_before(bytes + start).is_far &&
		    load_u32(bytes + start - 2 * HEADER) == start / UNIT)
			return take_slot(visit, (struct range){at, slot.end}, bytes + start, 0);
	}
	return false;
}

static void take_slots(struct visit *visit, const struct record *record)
{
	uint64_t size = slot_size(record);
	uint32_t used = used_slots(record);
	struct range slot = range_at(record->group + UNIT, size - HEADER);
	const uint8_t *bytes = image_bytes(visit->image, slot.start);
	visit->visited++;
	if (record->size_class == CLASS_MAPPED && used && header_before(bytes).kind == KIND_MOVED &&
	    take_far_object(visit, slot, bytes))
		return;
	for (unsigned i = 0; i <= record->last_slot; i++) {
		PREFETCH(bytes + TARGET_PAGE);
		if (!(used >> i & 1))
			take_free(visit, slot);
		else if (G_UNLIKELY(!take_slot(visit, slot, bytes, i)))
			reading_note_damage(visit->walk->reading, slot.start,
					    "a write past the end of an object",
					    "the slot at %#" PRIx64
					    " makes no sense, so what it holds is not counted",
					    slot.start);
		slot = range_at(slot.start + size, size - HEADER);
		bytes += size;
	}
}

static void take_outer_group(struct visit *visit, const struct outer_group *group)
{
	struct reading *reading = visit->walk->reading;
	struct record record = record_at(visit->image, group->record);
	reading_claim(reading, visit->worker, group->range);
	if (!used_slots(&record) && record.mapped_pages) {
		visit->visited++;
		return reading_add_returnable(reading, visit->worker, group->range);
	}
	visit->done = group->range.start;
	visit->is_resident =
		image_resident_size(visit->image, group->range) == range_size(group->range);
	take_slots(visit, &record);
	move_past(visit, range_at(group->range.end, 0));
}

static void walk_task(void *context, unsigned worker, size_t task)
{
	struct walk *walk = context;
	struct visit visit = {walk, walk->reading->image, worker, .visited = 0};
	size_t end = MIN((task + 1) * GROUPS_PER_TASK, walk->groups->len);
	const struct outer_group *groups = (const struct outer_group *)walk->groups->data;
	for (size_t i = task * GROUPS_PER_TASK; i < end; i++) {
		PREFETCH(image_bytes(visit.image, groups[MIN(i + 2, end - 1)].record));
		take_outer_group(&visit, &groups[i]);
	}
	reading_add_overhead_bytes(walk->reading, worker, visit.overhead);
	__atomic_fetch_sub(&walk->unvisited, visit.visited, __ATOMIC_RELAXED);
}

static void list_group(struct walk *walk, target_addr address)
{
	const struct image *image = walk->reading->image;
	struct record record = record_at(image, address);
	walk->unvisited += record.group != 0;
	if (!record.group || (record.is_freeable && !record.mapped_pages))
		return;
	uint64_t size = (uint64_t)record.mapped_pages * TARGET_PAGE ?: group_size(&record);
	struct outer_group group = {range_at(record.group, size), address};
	if (slot_size(&record) && group_size(&record) <= size && record.group % UNIT == 0 &&
	    image_captured(image, record.group, size) &&
	    load_u64(image_bytes(image, record.group)) == address)
		g_array_append_val(walk->groups, group);
}

void groups_walk(struct reading *reading, const GArray *areas)
{
	g_autoptr(GArray) groups = ARRAY_OF(struct outer_group);
	struct walk walk = {reading, areas, groups, 0};
	FOR_EACH_IN (const struct range, range, areas)
		for (target_addr area = range->start; area < range->end; area += TARGET_PAGE)
			for (size_t i = 0; i < RECORDS_PER_AREA; i++)
				list_group(&walk,
					   area + sizeof(struct area) + i * sizeof(struct record));
	g_array_sort(groups, ranges_compare);
	pool_run(reading->pool, pool_tasks_for(groups->len, GROUPS_PER_TASK), walk_task, &walk);
	if (walk.unvisited)
		reading_note_damage(
			reading, walk.unvisited, "a write past the end of an object",
			"%" PRId64
			" groups of objects are not where their records say, and are not counted",
			(int64_t)walk.unvisited);
}
