#include "image/image.h"

#include <inttypes.h>
#include <string.h>

#include "base/spill.h"
#include "image/program.h"

static void clear_thread(void *data)
{
	struct thread *thread = data;
	g_free(thread->name);
	g_bytes_unref(thread->vector_registers);
}

static void clear_mapping(void *data)
{
	g_free(((struct mapping *)data)->path);
}

static void clear_named_root(void *data)
{
	g_free(((struct named_root *)data)->name);
}

struct image *image_create(void)
{
	struct image *image = g_new0(struct image, 1);
	image->threads = ARRAY_WITH_CLEAR(struct thread, clear_thread);
	image->mappings = ARRAY_WITH_CLEAR(struct mapping, clear_mapping);
	image->named_roots = ARRAY_WITH_CLEAR(struct named_root, clear_named_root);
	image->epoll_words = ARRAY_OF(struct epoll_word);
	image->modules = modules_create();
	image->advice = g_ptr_array_new_with_free_func(g_free);
	image->stub_memory = ranges_create();
	image->pages = ranges_create();
	image->resident = ranges_create();
	image->omitted = ranges_create();
	image->mirrored = ranges_create();
	image->earlier_pages = ranges_create();
	mirror_init(&image->mirror);
	return image;
}

#define IMAGE_LISTS(image)                                                                         \
	{                                                                                          \
		(image)->threads, (image)->mappings, (image)->named_roots, (image)->epoll_words,   \
			(image)->stub_memory, (image)->pages, (image)->resident, (image)->omitted, \
			(image)->mirrored                                                          \
	}

void image_destroy(struct image *image)
{
	GArray *lists[] = IMAGE_LISTS(image);
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		g_array_unref(lists[i]);
	g_array_unref(image->earlier_pages);
	g_ptr_array_unref(image->modules);
	g_ptr_array_unref(image->advice);
	mirror_release(&image->mirror);
	g_free(image);
}

void image_clear(struct image *image)
{
	g_array_unref(image->earlier_pages);
	image->earlier_pages = image->id ? g_array_copy(image->pages) : ranges_create();
	image->id = 0;
	GArray *lists[] = IMAGE_LISTS(image);
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
		g_array_set_size(lists[i], 0);
	g_ptr_array_set_size(image->modules, 0);
	g_ptr_array_set_size(image->advice, 0);
	image->method = NULL;
	image->pause_ns = image->monotonic_ns = image->realtime_ns = image->rss = 0;
}

static bool has_blocks(const struct mapping *mapping)
{
	return mapping->contents == MAPPING_SENT || mapping->contents == MAPPING_CHANGES_SENT;
}

void mapping_take_guard_for_zeros(struct mapping *mapping)
{
	enum {
		LARGEST_GUARD = 16 << 20 /* larger ranges without access are only reserved */
	};
	if (mapping->contents == MAPPING_NOT_SENT && !mapping->readable && !mapping->writable &&
	    !mapping->executable && !mapping->resident && mapping_is_anonymous(mapping) &&
	    range_size(mapping->range) <= LARGEST_GUARD && mapping->range.end < TARGET_ADDRESS_END)
		mapping->contents = MAPPING_SENT;
}

bool image_make_room(struct image *image, uint64_t bytes, GError **error)
{
	if (!image->mirror.is_spilled && (!image->max_memory || bytes <= image->max_memory))
		return true;
	uint64_t on_disk = image->mirror.is_spilled ? image_held_size(image) : 0;
	if (!spill_make_room(bytes - MIN(bytes, on_disk), error)) {
		g_prefix_error(error,
			       "the image takes %" PRIu64
			       " MiB, and heapcensus has room for %" PRIu64 " MiB; ",
			       bytes >> 20, image->max_memory >> 20);
		return false;
	}
	if (image->mirror.is_spilled)
		return true;
	/* What is left of an earlier capture is worth moving only if it may be kept. */
	if (!image->earlier_pages->len)
		mirror_keep_only(&image->mirror, image->pages);
	return mirror_spill(&image->mirror, error);
}

bool image_spill(struct image *image, GError **error)
{
	if (image->mirror.is_spilled)
		return true;
	if (!spill_make_room(image_held_size(image), error))
		return false;
	GError *cause = NULL;
	if (mirror_spill(&image->mirror, &cause))
		return true;
	/* Pages are lost, and results that rest on them may have been half made. */
	spill_give_up(cause);
}

static GArray *common_ranges(const GArray *some, const GArray *others)
{
	GArray *common = ranges_create();
	for (guint i = 0; i < some->len; i++)
		ranges_intersect(ranges_at(some, i), others, common);
	return common;
}

static void drop_unmapped_pages(struct image *image, const GArray *sent)
{
	g_autoptr(GArray) earlier = image->earlier_pages;
	image->earlier_pages = common_ranges(sent, earlier);
	ranges_normalise(image->mirror.written);
	g_autoptr(GArray) mapped = common_ranges(sent, image->mirror.written);
	mirror_keep_only(&image->mirror, mapped);
}

/* Old pages stay until the seal, and in a sparse mapping the new ones may all lie elsewhere. */
static bool make_room_beside_old_pages(struct image *image, GError **error)
{
	if (image->mirror.is_spilled || !image->max_memory || !image->mirror.written->len)
		return true;
	uint64_t most = 0;
	FOR_EACH_IN (const struct mapping, mapping, image->mappings) {
		uint64_t bytes = ranges_common_size(image->mirror.written, mapping->range);
		if (mapping->contents == MAPPING_SENT)
			bytes += mapping->resident + mapping->swapped;
		most += MIN(bytes, range_size(mapping->range));
	}
	/* Until the seal they may have the quarter of the room that is left for the objects. */
	if (most <= image->max_memory / 3 * 4)
		return true;
	if (image->earlier_pages->len)
		return image_make_room(image, most, error);
	mirror_keep_only(&image->mirror, image->pages);
	return true;
}

bool image_lay_out(struct image *image, GError **error)
{
	g_autoptr(GArray) sent = ranges_create();
	g_autoptr(GArray) dense = ranges_create();
	target_addr end = 0;
	uint64_t resident = 0;
	FOR_EACH_IN (struct mapping, mapping, image->mappings) {
		mapping_take_guard_for_zeros(mapping);
		struct range range = mapping->range;
		if (range.start < end || range.end <= range.start ||
		    (range.start | range.end) % TARGET_PAGE ||
		    (has_blocks(mapping) && range.end >= TARGET_ADDRESS_END))
			return error_set(
				error, ERROR_FAILED,
				"the image is damaged: no process has the mapping %#" PRIx64
				"-%#" PRIx64 " there",
				range.start, range.end);
		end = range.end;
		if (mapping->contents == MAPPING_SENT)
			resident += MIN(mapping->resident, range_size(range));
		if (has_blocks(mapping))
			ranges_add(sent, range);
		if (mapping->contents == MAPPING_SENT &&
		    mapping->resident >= range_size(range) / 8 * 7)
			ranges_add(dense, range);
	}
	drop_unmapped_pages(image, sent);
	if (!image_make_room(image, resident, error) || !make_room_beside_old_pages(image, error))
		return false;
	ranges_normalise(image->stub_memory);
	if (!mirror_cover(&image->mirror, sent, image->earlier_pages, error))
		return false;
	mirror_expect(&image->mirror, dense);
	return true;
}

static bool add_block(struct image *image, struct range pages, bool resident, GError **error)
{
	const struct mapping *mapping = image_find_mapping(image, pages.start);
	if (!mapping || !has_blocks(mapping) || pages.end <= pages.start ||
	    pages.end > mapping->range.end || (pages.start | pages.end) % TARGET_PAGE ||
	    ranges_search(image->pages, pages.start) < image->pages->len)
		return error_set(error, ERROR_FAILED,
				 "the image is damaged: the block %#" PRIx64 "-%#" PRIx64
				 " is out of place",
				 pages.start, pages.end);
	ranges_add(image->pages, pages);
	if (resident)
		ranges_add(image->resident, pages);
	return true;
}

uint8_t *image_place_block(struct image *image, struct range pages, bool resident, GError **error)
{
	return add_block(image, pages, resident, error) ? mirror_place(&image->mirror, pages)
							: NULL;
}

bool image_copy_block(struct image *image, struct range pages, bool resident, const uint8_t *bytes,
		      GError **error)
{
	return add_block(image, pages, resident, error) &&
	       mirror_write(&image->mirror, pages, bytes, error);
}

bool image_keep_block(struct image *image, struct range pages, bool resident, GError **error)
{
	return add_block(image, pages, resident, error) &&
	       (ranges_hold(image->earlier_pages, pages.start, range_size(pages)) ||
		error_set(error, ERROR_FAILED,
			  "the image is damaged: the pages at %#" PRIx64
			  " are said to be unchanged, and never came",
			  pages.start));
}

static const uint8_t *file_bytes(const struct image *image, target_addr address,
				 uint64_t *available)
{
	const struct module *module = modules_find(image->modules, address);
	return module ? module_bytes(module, address, available) : NULL;
}

/*
 * Fills in from the module's file the pages of a mapping that the target has not changed, so that
 * the mapping can be read as one piece.
 */
static void complete_from_file(struct image *image, const struct mapping *mapping)
{
	g_autoptr(GArray) unchanged = ranges_create();
	ranges_subtract(mapping->range, image->pages, unchanged);
	FOR_EACH_IN (const struct range, range, unchanged) {
		uint64_t available;
		const uint8_t *bytes = file_bytes(image, range->start, &available);
		if (bytes)
			memcpy(mirror_place(&image->mirror, *range), bytes,
			       MIN(available, range_size(*range)));
	}
}

void image_seal(struct image *image)
{
	program_find_behind_loader(image->modules);
	mirror_keep_only(&image->mirror, image->pages);
	FOR_EACH_IN (const struct mapping, mapping, image->mappings) {
		if (mapping->contents == MAPPING_SENT) {
			ranges_add(image->mirrored, mapping->range);
		} else if (!mapping->executable &&
			   ranges_common_size(image->pages, mapping->range)) {
			complete_from_file(image, mapping);
			ranges_add(image->mirrored, mapping->range);
		}
	}
}

const struct mapping *image_find_mapping(const struct image *image, target_addr address)
{
	size_t ended = COUNT_LEADING(i, image->mappings->len,
				     image_mapping(image, i)->range.end <= address);
	const struct mapping *next =
		ended < image->mappings->len ? image_mapping(image, ended) : NULL;
	return next && next->range.start <= address ? next : NULL;
}

bool image_captured(const struct image *image, target_addr address, uint64_t size)
{
	return ranges_hold(image->mirrored, address, size);
}

static const uint8_t *bytes_in(const struct image *image, const GArray *ranges, target_addr address,
			       uint64_t *available)
{
	size_t index = ranges_search(ranges, address);
	if (index == ranges->len || !range_has(ranges_at(ranges, index), address))
		return NULL;
	*available = ranges_at(ranges, index).end - address;
	return image_bytes(image, address);
}

const uint8_t *image_view_from(const struct image *image, target_addr address, uint64_t *available)
{
	const uint8_t *bytes = bytes_in(image, image->mirrored, address, available);
	if (bytes)
		return bytes;
	const struct mapping *mapping = image_find_mapping(image, address);
	/* A file does not tell what its writable mapping holds now. */
	if (!mapping || mapping->contents == MAPPING_MISSED)
		return NULL;
	return file_bytes(image, address, available)
		       ?: bytes_in(image, image->pages, address, available);
}

const uint8_t *image_view(const struct image *image, target_addr address, uint64_t size)
{
	uint64_t available;
	const uint8_t *bytes = image_view_from(image, address, &available);
	return bytes && available >= size ? bytes : NULL;
}

bool image_read(const struct image *image, target_addr address, void *into, size_t size)
{
	const uint8_t *bytes = image_view(image, address, size);
	if (bytes)
		memcpy(into, bytes, size);
	return bytes;
}

uint64_t image_word(const struct image *image, target_addr address)
{
	const uint8_t *bytes = image_view(image, address, TARGET_WORD);
	return bytes ? load_u64(bytes) : 0;
}

const char *image_string(const struct image *image, target_addr address, size_t max_length)
{
	uint64_t available;
	const uint8_t *bytes = image_view_from(image, address, &available);
	return bytes && memchr(bytes, 0, MIN(available - 1, max_length) + 1) ? (const char *)bytes
									     : NULL;
}

void image_give_up_bytes(struct image *image, uint64_t size)
{
	if (image->id)
		return;
	g_array_set_size(image->pages, 0);
	g_array_set_size(image->mirrored, 0);
	mirror_give_back(&image->mirror, size);
}

uint64_t image_held_size(const struct image *image)
{
	ranges_normalise(image->mirror.written);
	return ranges_common_size(image->mirror.written, range_at(0, UINT64_MAX));
}

uint64_t image_sent_size(const struct image *image)
{
	return ranges_common_size(image->pages, range_at(0, UINT64_MAX));
}

uint64_t image_resident_size(const struct image *image, struct range range)
{
	return ranges_common_size(image->resident, range);
}
