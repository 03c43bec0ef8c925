/*
 * The reader of mimalloc 2 and 3. It needs no symbols, and a process may hold several copies. The
 * two versions keep track of their pages in different ways: in segments (segments.c), or in one map
 * (page_map.c). Both ways lead to every page, also to those of threads that have ended. A page's
 * objects are the blocks that are on none of its free lists (pages.c).
 */
#include "heap/mimalloc/mimalloc.h"

#include "heap/mimalloc/internal.h"
#include "image/symbols.h"

#define VERSIONS_KNOWN "2.0.3 to 2.4 and 3.0 to 3.4"

extern const struct heap_reader mimalloc_reader;

static GArray *find_data(const struct image *image)
{
	GArray *data = ranges_create();
	FOR_EACH_POINTER (const struct module, module, image->modules) {
		struct range words = {align_up(module->range.start, TARGET_WORD),
				      align_down(module->range.end, TARGET_WORD)};
		if (words.start < words.end && (!module->file || code_has_mimalloc(module)))
			ranges_intersect(words, image->pages, data);
	}
	return data;
}

/* A copy that is not the process's malloc may simply be unused, as in CPython. */
static void note_unknown_build(const struct reading *reading)
{
	struct symbol symbol;
	FOR_EACH_POINTER (const struct module, module, reading->image->modules)
		if (code_has_mimalloc(module) && symbols_find(module, "malloc", &symbol))
			notes_add(
				reading->notes, NOTE_ADVICE,
				"the mimalloc in %s has no heap that heapcensus can read; it knows " VERSIONS_KNOWN,
				module_name(module));
}

/* Damage hits a few pages. If most make no sense, it is their layout that we do not know. */
static void note_lost_pages(const struct mimalloc *mimalloc)
{
	if (mimalloc->lost->len > mimalloc->pages->len)
		return notes_add(
			mimalloc->reading->notes, NOTE_PARTIAL,
			"this build of mimalloc cannot be read, so its objects are missing; heapcensus knows " VERSIONS_KNOWN);
	FOR_EACH_IN (const target_addr, address, mimalloc->lost)
		pages_note_lost(mimalloc, *address);
}

static bool read_mimalloc(struct reading *reading)
{
	struct mimalloc *mimalloc = reading->state = g_new0(struct mimalloc, 1);
	*mimalloc = (struct mimalloc){.reading = reading,
				      .image = reading->image,
				      .data = find_data(reading->image),
				      .pages = ARRAY_OF(struct page),
				      .lost = ARRAY_OF(target_addr),
				      .heaps = g_hash_table_new(NULL, NULL),
				      .delayed = ARRAY_OF(target_addr)};
	if (!mimalloc->data->len)
		return false;
	bool has_segments = segments_read(mimalloc), has_map = page_map_read(mimalloc);
	if (!has_segments && !has_map) {
		note_unknown_build(reading);
		return false;
	}
	note_lost_pages(mimalloc);
	G_STATIC_ASSERT(offsetof(struct page, range) == 0);
	g_array_sort(mimalloc->pages, ranges_compare);
	heaps_read(mimalloc);
	pages_walk(mimalloc);
	return true;
}

static void destroy_mimalloc(void *state)
{
	struct mimalloc *mimalloc = state;
	g_array_unref(mimalloc->data);
	g_array_unref(mimalloc->pages);
	g_array_unref(mimalloc->lost);
	g_hash_table_unref(mimalloc->heaps);
	g_array_unref(mimalloc->delayed);
	g_free(mimalloc);
}

int mimalloc_page_tag(const struct heap *heap, target_addr address, struct range *range)
{
	FOR_EACH_READING (reading, heap) {
		const struct page *page = reading->reader == &mimalloc_reader
						  ? pages_find(reading->state, address)
						  : NULL;
		if (page && range)
			*range = page->range;
		if (page)
			return page->tag;
	}
	return -1;
}

static struct requests requests_of(const struct heap *heap, object_id id)
{
	enum {
		LARGEST_CLASS = 128 << 10, /* of version 2, which gives whole slices above it */
		ALIGNED_BY_NATURE = 128, /* up to here in all versions, if the size is a multiple */
	};
	const struct mimalloc *mimalloc = heap_reading_of(heap, id)->state;
	uint64_t size = heap_size(heap, id), address = heap_address(heap, id);
	struct requests requests = requests_by_class(size);
	uint64_t usual = range_size(requests.usual), possible = range_size(requests.possible);
	if (size > LARGEST_CLASS)
		usual = MAX(usual, SLICE_SIZE);
	/* For a larger alignment it adds that to the size, even if the block turns out to have it.
	 */
	if (size > 2 * ALIGNED_BY_NATURE && address % (2 * ALIGNED_BY_NATURE) == 0)
		possible += MIN(address & -address, size / 2);
	uint64_t canary = mimalloc->has_canaries ? CANARY_SIZE : 0;
	return (struct requests){requests_up_to(size, usual + canary),
				 requests_up_to(size, MAX(usual, possible) + canary)};
}

static bool may_start_at(const struct heap *heap, object_id id, uint64_t offset, uint64_t size)
{
	target_addr block = heap_address(heap, id), address = block + offset;
	const struct page *page = pages_find(heap_reading_of(heap, id)->state, block);
	if (!page || !page->has_aligned)
		return false;
	/* It asks itself for the size and the alignment less one, and skips to the first that fits.
	 */
	struct range asked = requests_by_class(heap_size(heap, id)).possible;
	for (uint64_t alignment = address & -address; alignment > offset; alignment /= 2)
		if (range_has(asked, size + alignment - 1))
			return true;
	return false;
}

const struct heap_reader mimalloc_reader = {
	.name = "mimalloc",
	.plan = mimalloc_plan,
	.read = read_mimalloc,
	.requests = requests_of,
	.may_start_at = may_start_at,
	.replaces_malloc = true,
	.destroy = destroy_mimalloc,
};
