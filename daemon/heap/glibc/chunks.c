/*
 * Walks each region from chunk to chunk by their sizes, and reports each as an object, free space
 * or overhead. After a damaged header it searches for the next place from which chunks follow. A
 * chunk is accounted from its size word to the next one's, as the word before that belongs to the
 * chunk before.
 */
#include <inttypes.h>

#include "heap/glibc/internal.h"

enum chunk_kind {
	CHUNK_IN_USE,
	CHUNK_FREE,
	CHUNK_TOP,
	CHUNK_FENCE,
	CHUNK_BROKEN
};

/* Far enough ahead for the line to arrive in time: each step waits for the size before it. */
enum {
	PREFETCH_DISTANCE = 2048
};

struct walk {
	struct glibc *glibc;
	const struct region *region;
	unsigned worker;
	bool has_swapped_pages;
	uint64_t objects, withheld_seen;
	struct range free; /* the latest run of free chunks, which is yet to be reported */
};

/* `chunk` has a whole header within the region, whose bytes at that address are `bytes`. */
static inline enum chunk_kind classify(const struct region *region, target_addr chunk,
				       const uint8_t *bytes, uint64_t *size)
{
	uint64_t head = load_u64(bytes + CHUNK_SIZE), room = region->range.end - chunk;
	*size = head & ~(uint64_t)CHUNK_FLAGS;
	if (G_UNLIKELY(*size % CHUNK_ALIGNMENT || head & CHUNK_IS_MAPPED || *size > room))
		return CHUNK_BROKEN;
	if (G_UNLIKELY(chunk == region->top))
		return *size >= CHUNK_MIN_SIZE && (chunk + *size) % TARGET_PAGE == 0 ? CHUNK_TOP
										     : CHUNK_BROKEN;
	if (G_LIKELY(*size >= CHUNK_MIN_SIZE && *size < room)) {
		if (!(load_u64(bytes + *size + CHUNK_SIZE) & CHUNK_PREVIOUS_IN_USE))
			return head & CHUNK_PREVIOUS_IN_USE &&
					       load_u64(bytes + *size + CHUNK_PREVIOUS_SIZE) ==
						       *size
				       ? CHUNK_FREE
				       : CHUNK_BROKEN;
		if (G_LIKELY((head & CHUNK_NON_MAIN_ARENA) == region->arena_flag))
			return CHUNK_IN_USE;
	}
	/* What is left of a former top: two or three headers, up to the end of a page. */
	bool starts_fence =
		*size == CHUNK_FENCE_SIZE || (*size == CHUNK_MIN_SIZE && region->arena_flag);
	*size = align_up(chunk + 1, TARGET_PAGE) - chunk;
	bool ends_region = *size == room || (*size < room && !region->arena_flag);
	return starts_fence && ends_region && *size >= 2 * CHUNK_FENCE_SIZE &&
			       *size <= 3 * CHUNK_FENCE_SIZE
		       ? CHUNK_FENCE
		       : CHUNK_BROKEN;
}

target_addr chunks_follow(const struct glibc *glibc, const struct region *region, target_addr chunk,
			  uint64_t *budget)
{
	for (uint64_t size; *budget; chunk += size, --*budget) {
		switch (classify(region, chunk, image_bytes(glibc->image, chunk), &size)) {
		case CHUNK_TOP:
		case CHUNK_FENCE:
			return chunk + size;
		case CHUNK_BROKEN:
			return 0;
		default:
			break;
		}
	}
	return 0;
}

static bool is_withheld(const struct region *region, target_addr chunk)
{
	size_t bit = region_bit(region, chunk);
	return region->withheld && region->withheld[bit / 64] >> bit % 64 & 1;
}

/* A stale header in a freed or reused chunk soon leads nowhere, or on to the true chunks. */
target_addr chunks_guess_object(const struct glibc *glibc, const struct region *region,
				target_addr chunk)
{
	enum {
		CONVINCING = 8,
		TOO_MANY = 64
	};
	uint64_t size;
	for (unsigned seen = 0; seen < TOO_MANY; seen++, chunk += size) {
		enum chunk_kind kind =
			classify(region, chunk, image_bytes(glibc->image, chunk), &size);
		if (kind != CHUNK_IN_USE && kind != CHUNK_FREE)
			break;
		if (seen >= CONVINCING && kind == CHUNK_IN_USE && !is_withheld(region, chunk))
			return chunk;
	}
	return 0;
}

/* malloc_trim() joins free neighbours, and gives back the whole pages after their header. */
static void end_free_run(struct walk *walk)
{
	struct reading *reading = walk->glibc->reading;
	struct range run = walk->free;
	struct range pages = {align_up(run.start - CHUNK_SIZE + CHUNK_FREE_HEADER, TARGET_PAGE),
			      align_down(run.end, TARGET_PAGE)};
	if (pages.start >= pages.end) {
		reading_add_free(reading, walk->worker, run);
		return;
	}
	reading_add_free(reading, walk->worker, (struct range){run.start, pages.start});
	reading_add_returnable(reading, walk->worker, pages);
	reading_add_free(reading, walk->worker, (struct range){pages.end, run.end});
}

static void take_free(struct walk *walk, struct range range)
{
	if (range.start != walk->free.end) {
		end_free_run(walk);
		walk->free.start = range.start;
	}
	walk->free.end = range.end;
}

static void take_withheld(struct walk *walk, target_addr chunk, uint64_t size)
{
	walk->withheld_seen++;
	if (is_withheld(walk->region, chunk + CHUNK_ALIGNMENT))
		reading_add_overhead(walk->glibc->reading, walk->worker,
				     range_at(chunk + CHUNK_SIZE, size));
	else
		take_free(walk, range_at(chunk + CHUNK_SIZE, size));
}

static inline void take_in_use(struct walk *walk, target_addr chunk, uint64_t size)
{
	struct reading *reading = walk->glibc->reading;
	if (is_withheld(walk->region, chunk)) {
		take_withheld(walk, chunk, size);
		return;
	}
	reading_add_object(reading, walk->worker, chunk + CHUNK_MEMORY, size - CHUNK_SIZE);
	if (walk->has_swapped_pages)
		reading_add_overhead(reading, walk->worker,
				     range_at(chunk + CHUNK_SIZE, TARGET_WORD));
	walk->objects++;
}

/* Takes chunks up to a fence, the top or damage, which is `last`, or to `limit`. Returns the end.
 */
static target_addr take_chunks(struct walk *walk, target_addr chunk, target_addr limit,
			       enum chunk_kind *last)
{
	const struct region region = *walk->region;
	const uint8_t *bytes = image_bytes(walk->glibc->image, chunk);
	for (uint64_t size; chunk < limit; chunk += size, bytes += size) {
		PREFETCH(bytes + PREFETCH_DISTANCE);
		enum chunk_kind kind = classify(&region, chunk, bytes, &size);
		if (G_LIKELY(kind == CHUNK_IN_USE)) {
			take_in_use(walk, chunk, size);
			continue;
		}
		if (kind == CHUNK_FREE) {
			take_free(walk, range_at(chunk + CHUNK_SIZE, size));
			continue;
		}
		*last = kind;
		if (kind == CHUNK_BROKEN)
			return chunk + CHUNK_SIZE;
		struct range rest = {chunk + CHUNK_SIZE, chunk + size};
		if (kind == CHUNK_TOP)
			take_free(walk, rest);
		else
			reading_add_overhead(walk->glibc->reading, walk->worker, rest);
		return rest.end;
	}
	return chunk;
}

/*
 * The next place from which chunks lead on to a fence or the top, or the region's end. What lies
 * before it is another caller's of sbrk(), or damaged, and so stays unclaimed.
 */
static target_addr find_more_chunks(const struct walk *walk, target_addr from, bool is_fresh,
				    uint64_t *budget)
{
	const struct image *image = walk->glibc->image;
	struct range rest = {align_up(from, CHUNK_ALIGNMENT), walk->region->range.end};
	g_autoptr(GArray) touched = ranges_create();
	ranges_intersect(rest, image->pages, touched);
	FOR_EACH_IN (const struct range, range, touched) {
		for (target_addr at = range->start; at < range->end; at += CHUNK_ALIGNMENT) {
			const uint8_t *bytes = image_bytes(image, at);
			if (load_u64(bytes + CHUNK_SIZE) & CHUNK_PREVIOUS_IN_USE &&
			    !(is_fresh && load_u64(bytes + CHUNK_PREVIOUS_SIZE)) &&
			    chunks_follow(walk->glibc, walk->region, at, budget))
				return at;
		}
	}
	return rest.end;
}

/* Returns whether it was whole. */
static bool take_region(struct walk *walk)
{
	const struct region *region = walk->region;
	uint64_t budget = 4 * range_size(region->range) / CHUNK_MIN_SIZE;
	bool is_whole = true;
	enum chunk_kind last = CHUNK_FENCE;
	for (target_addr start = region->range.start; start < region->range.end;) {
		reading_add_overhead(walk->glibc->reading, walk->worker,
				     range_at(start, CHUNK_SIZE));
		target_addr end = take_chunks(walk, start, region->range.end, &last);
		reading_claim(walk->glibc->reading, walk->worker, (struct range){start, end});
		start = find_more_chunks(walk, end, last != CHUNK_BROKEN, &budget);
		if (last == CHUNK_BROKEN) {
			reading_note_damage(walk->glibc->reading, end - CHUNK_SIZE,
					    "a write past an object's end",
					    "the chunk at %#" PRIx64
					    " or the next has a bad header, and %" PRIu64
					    " bytes from there are not counted",
					    end - CHUNK_SIZE, start - end);
			is_whole = false;
		}
	}
	if (is_whole && range_has(region->range, region->top) != (last == CHUNK_TOP))
		reading_note_damage(walk->glibc->reading, region->range.start, NULL,
				    "the chunks from %#" PRIx64 " on miss the arena's top",
				    region->range.start);
	return is_whole;
}

static struct walk start_walk(struct glibc *glibc, unsigned worker, const struct region *region,
			      struct range range)
{
	return (struct walk){glibc, region, worker,
			     .has_swapped_pages = image_resident_size(glibc->image, range) !=
						  ranges_common_size(glibc->image->pages, range)};
}

static void end_walk(struct walk *walk)
{
	struct glibc *glibc = walk->glibc;
	end_free_run(walk);
	if (!walk->has_swapped_pages)
		reading_add_overhead_bytes(glibc->reading, walk->worker,
					   walk->objects * TARGET_WORD);
}

bool chunks_walk_stretch(struct glibc *glibc, unsigned worker, const struct region *region,
			 struct range stretch, uint64_t *withheld_seen)
{
	struct walk walk = start_walk(glibc, worker, region, stretch);
	if (stretch.start == region->range.start)
		reading_add_overhead(glibc->reading, worker, range_at(stretch.start, CHUNK_SIZE));
	enum chunk_kind last = CHUNK_IN_USE;
	enum chunk_kind expected = stretch.end < region->range.end         ? CHUNK_IN_USE
				   : range_has(region->range, region->top) ? CHUNK_TOP
									   : CHUNK_FENCE;
	target_addr end = take_chunks(&walk, stretch.start, stretch.end, &last);
	end_walk(&walk);
	*withheld_seen = walk.withheld_seen;
	return end == stretch.end && last == expected;
}

static void walk_region(void *context, unsigned worker, size_t task)
{
	struct glibc *glibc = context;
	const struct region *region = &g_array_index(glibc->regions, struct region, task);
	struct walk walk = start_walk(glibc, worker, region, region->range);
	walk.withheld_seen = region->withheld_seen;
	if ((region->is_walked || take_region(&walk)) &&
	    walk.withheld_seen != region->withheld_count)
		reading_note_damage(glibc->reading, region->range.start, NULL,
				    "a list of freed chunks leads to none in the heap at %#" PRIx64,
				    region->range.start);
	end_walk(&walk);
}

void chunks_walk(struct glibc *glibc)
{
	pool_run(glibc->reading->pool, glibc->regions->len, walk_region, glibc);
}
