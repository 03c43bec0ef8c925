/* Chunks that have a mapping to themselves. malloc keeps only their number and size. */
#include <inttypes.h>

#include "heap/glibc/internal.h"

/* The size of the mapping that starts at `page`, if `chunk` is its chunk; else 0. */
static uint64_t mapping_size(const struct image *image, target_addr page, target_addr chunk)
{
	if (!image_captured(image, chunk, CHUNK_MEMORY))
		return 0;
	const uint8_t *header = image_bytes(image, chunk);
	uint64_t head = load_u64(header + CHUNK_SIZE), size = chunk - page + (head & ~CHUNK_FLAGS);
	bool fits = load_u64(header + CHUNK_PREVIOUS_SIZE) == chunk - page &&
		    (head & CHUNK_FLAGS) == CHUNK_IS_MAPPED && size % TARGET_PAGE == 0 &&
		    size >= chunk - page + CHUNK_MIN_SIZE;
	return fits ? size : 0;
}

/* memalign() writes a second header further in, and leaves the first as it was. */
static target_addr find_inner_chunk(const struct image *image, target_addr page, uint64_t size)
{
	for (uint64_t alignment = CHUNK_MIN_SIZE; alignment && alignment < size; alignment *= 2) {
		target_addr chunk =
			align_up(page + CHUNK_MEMORY + CHUNK_MIN_SIZE, alignment) - CHUNK_MEMORY;
		if (mapping_size(image, page, chunk))
			return chunk;
	}
	return page;
}

/* Returns the size of the chunk's mapping, or 0 if none starts at that page. */
static uint64_t take_chunk(struct glibc *glibc, target_addr page)
{
	const struct image *image = glibc->image;
	if ((load_u64(image_bytes(image, page + CHUNK_SIZE)) & (TARGET_PAGE - 1)) !=
	    CHUNK_IS_MAPPED)
		return 0;
	uint64_t size = mapping_size(image, page, page);
	target_addr chunk = find_inner_chunk(image, page, size);
	size = mapping_size(image, page, chunk);
	if (!size || !image_captured(image, page, size) ||
	    ranges_common_size(glibc->taken, range_at(page, size)))
		return 0;
	struct range object = {chunk + CHUNK_MEMORY, page + size};
	reading_add_object(glibc->reading, 0, object.start, range_size(object));
	glibc->totals.objects += range_size(object);
	glibc_add_header(glibc, 0, (struct range){page, object.start});
	reading_claim(glibc->reading, 0, range_at(page, size));
	return size;
}

static void check_totals(const struct glibc *glibc, uint64_t count, uint64_t bytes)
{
	const struct malloc_parameters *expected = &glibc->parameters;
	if (glibc->has_parameters &&
	    (bytes != expected->mapped_bytes ||
	     (count != expected->counters[1] && count != expected->counters[2])))
		glibc_note_damage(glibc,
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
