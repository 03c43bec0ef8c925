/* Chunks that have a mapping to themselves. malloc keeps only their number and size. */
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

/* Returns the size of the chunk's mapping, or 0 if none starts at that page. */
static uint64_t take_chunk(struct glibc *glibc, target_addr page)
{
	const struct image *image = glibc->image;
	uint64_t tail = glibc->layout.mapped_tail;
	if ((load_u64(image_bytes(image, page + CHUNK_SIZE)) + tail) % TARGET_PAGE !=
	    CHUNK_IS_MAPPED)
		return 0;
	uint64_t size = mapping_size(glibc, page, page);
	target_addr chunk = find_inner_chunk(glibc, page, size);
	size = mapping_size(glibc, page, chunk);
	if (!size || !image_captured(image, page, size) ||
	    ranges_common_size(glibc->taken, range_at(page, size)))
		return 0;
	reading_claim(glibc->reading, 0, range_at(page, size));
	if (g_hash_table_contains(glibc->cached_mapped, GSIZE_TO_POINTER(chunk))) {
		reading_add_returnable(glibc->reading, 0, range_at(page, size));
		return size;
	}
	struct range object = {chunk + CHUNK_MEMORY, page + size - (tail ? TARGET_WORD : 0)};
	reading_add_object(glibc->reading, 0, object.start, range_size(object));
	glibc->totals.objects += range_size(object);
	glibc_add_header(glibc, 0, (struct range){page, object.start});
	glibc_add_header(glibc, 0, (struct range){object.end, page + size});
	return size;
}

static void check_totals(const struct glibc *glibc, uint64_t count, uint64_t bytes)
{
	const struct malloc_parameters *expected = &glibc->parameters;
	/* Each mremap() of a chunk with a tail adds that to malloc's sum once more. */
	bool adds_up = glibc->layout.mapped_tail ? bytes <= expected->mapped_bytes
						 : bytes == expected->mapped_bytes;
	if (glibc->has_parameters &&
	    (!adds_up || (count != expected->counters[1] && count != expected->counters[2])))
		reading_note_damage(glibc->reading,
				    "malloc has mapped %" PRIu64
				    " bytes for large objects, but %" PRIu64
				    " were found, in %" PRIu64 " objects",
				    expected->mapped_bytes, bytes, count);
}

void mapped_find(struct glibc *glibc)
{
	if (glibc->has_parameters && !glibc->parameters.mapped_bytes)
		return;
	g_autoptr(GArray) loose = glibc_loose_pages(glibc);
	uint64_t count = 0, bytes = 0;
	target_addr page = 0;
	for (guint i = 0; i < loose->len; i++) {
		struct range range = ranges_at(loose, i);
		page = MAX(page, align_up(range.start, TARGET_PAGE));
		while (page < range.end) {
			uint64_t size = take_chunk(glibc, page);
			count += size > 0;
			bytes += size;
			page += size ?: TARGET_PAGE;
		}
	}
	check_totals(glibc, count, bytes);
}
