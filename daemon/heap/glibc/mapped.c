/*
 * Finds the large chunks that have a mapping to themselves. malloc keeps no list of them, only
 * their number and total size. So each unclaimed page is tested for such a chunk's header, and the
 * totals then serve to weed out lookalikes.
 */
#include <inttypes.h>

#include "heap/glibc/internal.h"

/* The size of the mapping that starts at `page`, if `chunk` is its chunk; else 0. */
static uint64_t mapping_size(const struct glibc *glibc, target_addr page, target_addr chunk)
{
	if (!image_captured(glibc->image, chunk, CHUNK_MEMORY))
		return 0;
	const uint8_t *header = image_bytes(glibc->image, chunk);
	uint64_t head = load_u64(header + CHUNK_SIZE);
	uint64_t size = chunk - page + (head & ~CHUNK_FLAGS) + glibc->layout.mapped_tail;
	bool fits =
		(load_u64(header + CHUNK_PREVIOUS_SIZE) & ~CHUNK_ON_HUGE_PAGES) == chunk - page &&
		(head & CHUNK_FLAGS) == CHUNK_IS_MAPPED && size % TARGET_PAGE == 0 &&
		size >= chunk - page + CHUNK_MIN_SIZE;
	return fits ? size : 0;
}

/* memalign() writes a second header further in, and leaves the first as it was. */
static target_addr find_inner_chunk(const struct glibc *glibc, target_addr page, uint64_t size)
{
	/* Before 2.43 it leaves room for a chunk before the second. */
	uint64_t gap = glibc->layout.mapped_tail ? 0 : CHUNK_MIN_SIZE;
	for (uint64_t alignment = CHUNK_MIN_SIZE; alignment < TARGET_PAGE; alignment *= 2) {
		target_addr chunk = align_up(page + CHUNK_MEMORY + gap, alignment) - CHUNK_MEMORY;
		if (mapping_size(glibc, page, chunk))
			return chunk;
	}
	/* mremap() keeps no alignment beyond a page. Nothing is written between the headers. */
	const GArray *touched = glibc->image->pages;
	for (size_t i = ranges_search(touched, page); i < touched->len; i++) {
		struct range range = range_common(ranges_at(touched, i), range_at(page, size));
		if (!range_size(range))
			break;
		for (target_addr at = range.start; at < range.end; at += TARGET_PAGE) {
			target_addr chunk = at + TARGET_PAGE - CHUNK_MEMORY;
			if (load_u64(image_bytes(glibc->image, chunk + CHUNK_SIZE)))
				return mapping_size(glibc, page, chunk) ? chunk : page;
		}
	}
	return page;
}

/* What looks like a mapped chunk. Other memory may, by chance or as a copy. */
struct candidate {
	struct range mapping;
	target_addr chunk;
	bool is_isolated; /* in the midst of other memory, as a real one seldom is */
	bool is_dropped;
};

static bool find_candidate(const struct glibc *glibc, target_addr page, struct candidate *found)
{
	const struct image *image = glibc->image;
	uint64_t head = load_u64(image_bytes(image, page + CHUNK_SIZE));
	if ((head + glibc->layout.mapped_tail) % TARGET_PAGE != CHUNK_IS_MAPPED)
		return false;
	target_addr chunk = find_inner_chunk(glibc, page, mapping_size(glibc, page, page));
	uint64_t size = mapping_size(glibc, page, chunk);
	*found = (struct candidate){.mapping = range_at(page, size), .chunk = chunk};
	return size && image_captured(image, page, size) &&
	       !ranges_common_size(glibc->taken, found->mapping);
}

static void mark_isolated(const struct glibc *glibc, struct candidate *all, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct range own = all[i].mapping;
		struct range around = image_find_mapping(glibc->image, own.start)->range;
		all[i].is_isolated = own.start != around.start && own.end != around.end &&
				     (i == 0 || all[i - 1].mapping.end != own.start) &&
				     (i + 1 == count || all[i + 1].mapping.start != own.end);
	}
}

static GArray *find_candidates(const struct glibc *glibc)
{
	GArray *candidates = ARRAY_OF(struct candidate);
	g_autoptr(GArray) loose = regions_loose_pages(glibc);
	target_addr page = 0;
	FOR_EACH_IN (const struct range, range, loose) {
		for (page = MAX(page, align_up(range->start, TARGET_PAGE)); page < range->end;) {
			struct candidate found;
			if (find_candidate(glibc, page, &found)) {
				g_array_append_val(candidates, found);
				page = found.mapping.end;
			} else {
				page += TARGET_PAGE;
			}
		}
	}
	mark_isolated(glibc, (struct candidate *)candidates->data, candidates->len);
	return candidates;
}

static bool adds_up(const struct glibc *glibc, uint64_t count, uint64_t bytes)
{
	const struct malloc_parameters *expected = &glibc->parameters;
	/* Each mremap() of a chunk with a tail adds that to malloc's sum once more. */
	return (glibc->layout.mapped_tail ? bytes <= expected->mapped_bytes
					  : bytes == expected->mapped_bytes) &&
	       (count == expected->counters[1] || count == expected->counters[2]);
}

/* Drops the isolated candidates, or else the only one, whose absence makes the totals right. */
static bool drop_lookalikes(const struct glibc *glibc, struct candidate *all, size_t count,
			    uint64_t bytes)
{
	size_t anchored = 0, culprits = 0, culprit = 0;
	uint64_t anchored_bytes = 0;
	for (size_t i = 0; i < count; i++) {
		anchored += !all[i].is_isolated;
		anchored_bytes += all[i].is_isolated ? 0 : range_size(all[i].mapping);
		if (adds_up(glibc, count - 1, bytes - range_size(all[i].mapping))) {
			culprits++;
			culprit = i;
		}
	}
	bool by_isolation = adds_up(glibc, anchored, anchored_bytes);
	for (size_t i = 0; i < count; i++)
		all[i].is_dropped =
			by_isolation ? all[i].is_isolated : culprits == 1 && i == culprit;
	return by_isolation || culprits == 1;
}

static void check_totals(const struct glibc *glibc, struct candidate *all, size_t count)
{
	uint64_t bytes = 0;
	for (size_t i = 0; i < count; i++)
		bytes += range_size(all[i].mapping);
	if (!adds_up(glibc, count, bytes) && !drop_lookalikes(glibc, all, count, bytes) &&
	    !glibc->layout.is_old)
		reading_note_damage(glibc->reading, 0, NULL,
				    "malloc has mapped %" PRIu64
				    " bytes for large objects, but %" PRIu64
				    " were found, in %zu objects",
				    glibc->parameters.mapped_bytes, bytes, count);
}

static void take_chunk(struct glibc *glibc, struct range mapping, target_addr chunk)
{
	reading_claim(glibc->reading, 0, mapping);
	if (g_hash_table_contains(glibc->cached_mapped, GSIZE_TO_POINTER(chunk))) {
		reading_add_returnable(glibc->reading, 0, mapping);
		return;
	}
	if (g_hash_table_contains(glibc->mapped_caches, GSIZE_TO_POINTER(chunk))) {
		reading_add_overhead(glibc->reading, 0, mapping);
		return;
	}
	struct range object = {chunk + CHUNK_MEMORY,
			       mapping.end - (glibc->layout.mapped_tail ? TARGET_WORD : 0)};
	reading_add_object(glibc->reading, 0, object.start, range_size(object));
	reading_add_overhead(glibc->reading, 0, (struct range){mapping.start, object.start});
	reading_add_overhead(glibc->reading, 0, (struct range){object.end, mapping.end});
}

void mapped_find(struct glibc *glibc)
{
	if (glibc->has_parameters && !(glibc->layout.is_old ? glibc->parameters.max_mapped_bytes
							    : glibc->parameters.mapped_bytes))
		return;
	g_autoptr(GArray) candidates = find_candidates(glibc);
	struct candidate *all = (struct candidate *)candidates->data;
	if (glibc->has_parameters)
		check_totals(glibc, all, candidates->len);
	for (guint i = 0; i < candidates->len; i++)
		if (!all[i].is_dropped)
			take_chunk(glibc, all[i].mapping, all[i].chunk);
}
