/*
 * Lists the pages of version 2. They lie in segments, which are aligned to 32 MiB and start with a
 * record for each slice. A segment is known by its cookie: its address, scrambled with a secret
 * that each copy of mimalloc keeps in its module's data.
 *
 * Nothing in the heap names the version or the build's options. So every known layout is tried on
 * all segments of a copy, and the one under which most pages make sense is taken.
 */
#include "heap/mimalloc/internal.h"

static const struct segment_layout from_2_0_3 = {312, 320, 328, 360, 352, 368};
static const struct segment_layout from_2_0_9 = {208, 216, 224, 248, 256, 264};
static const struct segment_layout from_2_1_8 = {216, 224, 248, 272, 280, 288};

static const struct version {
	const struct segment_layout *segment;
	unsigned entry_size; /* without keys */
	/* How far into its page the first block starts: see first_block_offset(). */
	enum {
		START_RECORDED,
		START_BY_BLOCKS,
		START_128 = 128,
		START_384 = 384,
	} start;
	bool has_early_keys; /* they come before `used`, if there are any */
} versions[] = {
	{&from_2_0_3, 80, .start = START_128, .has_early_keys = true},
	{&from_2_0_9, 80, .start = START_384},
	{&from_2_0_9, 80, .start = START_BY_BLOCKS}, /* 2.1.0 to 2.1.2, and CPython with the GIL */
	{&from_2_0_9, 96, .start = START_BY_BLOCKS}, /* free-threaded CPython */
	{&from_2_0_9, 96, .start = START_RECORDED},  /* 2.1.4 to 2.1.7 */
	{&from_2_1_8, 96, .start = START_RECORDED},
};

/* Each version without keys, and with them. */
enum {
	BUILD_COUNT = 2 * G_N_ELEMENTS(versions),
	MAX_SECRETS = 256, /* each costs a search of the data */
};

struct segment {
	struct range range;
	const struct version *version;
	unsigned keys_size;
	uint64_t secret, own_slices, entry_count, used;
	target_addr thread;
};

struct copy {
	bool is_real; /* a module has its secret */
	uint64_t votes[BUILD_COUNT];
};

/* False if that build could have no segment there. */
static bool read_segment(const struct image *image, target_addr address, unsigned build,
			 struct segment *segment)
{
	const struct version *version = &versions[build / 2];
	const struct segment_layout *layout = version->segment;
	const uint8_t *header = image_bytes(image, address);
	uint64_t slice_count = load_u64(header + layout->slice_count);
	*segment = (struct segment){
		.range = range_at(address, slice_count * SLICE_SIZE),
		.version = version,
		.keys_size = build % 2 * KEYS_SIZE,
		.secret = load_u64(header + layout->cookie) ^ address,
		.own_slices = load_u64(header + layout->slice_count + TARGET_WORD),
		.entry_count = load_u64(header + layout->entry_count),
		.used = load_u64(header + layout->used),
		.thread = load_u64(header + layout->thread),
	};
	return slice_count < (TARGET_ADDRESS_END - address) / SLICE_SIZE && segment->own_slices &&
	       segment->own_slices <= SEGMENT_HEADER_ROOM / SLICE_SIZE &&
	       segment->own_slices < slice_count &&
	       segment->entry_count <= MIN(slice_count, SEGMENT_MAX_ENTRIES) &&
	       segment->entry_count && segment->used < segment->entry_count;
}

/* _mi_segment_page_start_from_slice(), before the record came to hold the result. */
static uint64_t first_block_offset(const struct version *version, uint64_t block_size)
{
	if (version->start == START_BY_BLOCKS)
		return block_size <= 64 ? 3 * block_size : block_size <= 512 ? block_size : 0;
	return block_size <= 1024 ? version->start : 0;
}

static bool could_be_block(const struct page *page, target_addr address)
{
	return !address ||
	       (range_has(page->range, address) && (address - page->start) % page->block_size == 0);
}

/* A run of slices: a page, or free. */
struct span {
	struct page page;
	target_addr heap;
	bool is_free, is_sound;
};

/* False if no span starts at that slice. */
static bool read_span(const struct image *image, const struct segment *segment, uint64_t index,
		      struct span *span)
{
	const struct version *version = segment->version;
	bool is_old = version->start != START_RECORDED;
	target_addr at = segment->range.start + version->segment->entries +
			 index * (version->entry_size + segment->keys_size);
	target_addr keys = at + (is_old ? SLICE_OLD_SIZE : sizeof(struct slice));
	struct slice slice;
	struct slice_tail tail;
	if (!image_read(image, at, &slice, sizeof(slice)) ||
	    !image_read(image, keys + segment->keys_size, &tail, sizeof(tail)))
		return false;
	if (version->has_early_keys) {
		keys = at + offsetof(struct slice, old);
		if (!image_read(image, keys + segment->keys_size, &slice.old, sizeof(slice.old)))
			return false;
	}
	struct page *page = &span->page;
	*page = (struct page){
		.range = range_at(segment->range.start + index * SLICE_SIZE,
				  (uint64_t)slice.count * SLICE_SIZE),
		.block_size = is_old ? slice.old.block_size : slice.new.block_size,
		.reserved = slice.reserved,
		.capacity = slice.capacity,
		.used = is_old ? slice.old.used : slice.new.used,
		.lists = {slice.free, is_old ? slice.old.local_free : slice.new.local_free,
			  tail.thread_free & ~THREAD_FREE_FLAGS},
		.list_end = at,
		.thread = segment->thread,
		.tag = is_old ? slice.bits >> SLICE_TAG_SHIFT &SLICE_TAG_MASK : 0,
		.has_aligned = slice.flags &SLICE_HAS_ALIGNED,
	};
	if (is_old && page->block_size >= SLICE_HUGE_BLOCK)
		page->block_size = range_size(page->range);
	page->start = is_old ? page->range.start + first_block_offset(version, page->block_size)
			     : slice.new.start;
	span->heap = tail.heap;
	span->is_free = !page->block_size;
	span->is_sound = image_read(image, keys, page->keys, segment->keys_size) &&
			 page_is_sound(page) && tail.heap < TARGET_ADDRESS_END &&
			 are_keys(page->keys) == (segment->keys_size > 0) &&
			 page->reserved == (page->range.end - page->start) / page->block_size;
	return slice.count && !slice.back_offset && page->range.end <= segment->range.end;
}

static uint64_t index_after(const struct segment *segment, const struct span *span)
{
	return (span->page.range.end - segment->range.start) / SLICE_SIZE;
}

static uint64_t count_sound_pages(const struct image *image, const struct segment *segment)
{
	uint64_t count = 0;
	struct span span;
	for (uint64_t i = segment->own_slices;
	     i < segment->entry_count && read_span(image, segment, i, &span);
	     i = index_after(segment, &span))
		count += span.is_sound && could_be_block(&span.page, span.page.lists[FREE_LIST]) &&
			 could_be_block(&span.page, span.page.lists[LOCAL_FREE_LIST]);
	return count;
}

static bool has_secret(const struct mimalloc *mimalloc, uint64_t secret)
{
	FOR_EACH_DATA_WORD (at, mimalloc)
		if (load_u64(image_bytes(mimalloc->image, at)) == secret)
			return true;
	return false;
}

static void vote(const struct mimalloc *mimalloc, target_addr address, GHashTable *copies)
{
	struct segment segment;
	for (unsigned build = 0; build < BUILD_COUNT; build++) {
		if (!read_segment(mimalloc->image, address, build, &segment) ||
		    segment.secret < UINT32_MAX || (segment.secret ^ address) < UINT32_MAX)
			continue;
		struct copy *copy = g_hash_table_lookup(copies, GSIZE_TO_POINTER(segment.secret));
		if (!copy && g_hash_table_size(copies) < MAX_SECRETS) {
			copy = g_new0(struct copy, 1);
			copy->is_real = has_secret(mimalloc, segment.secret);
			g_hash_table_insert(copies, GSIZE_TO_POINTER(segment.secret), copy);
		}
		if (copy && copy->is_real)
			copy->votes[build] += 1 + count_sound_pages(mimalloc->image, &segment);
	}
}

/* The build that has won in the copy whose cookie is at that address, or -1 if none has it there.
 */
static int find_build(const struct image *image, target_addr address, GHashTable *copies)
{
	int best = -1;
	uint64_t most = 0;
	for (int build = 0; build < BUILD_COUNT; build++) {
		uint64_t cookie = image_word(image, address + versions[build / 2].segment->cookie);
		const struct copy *copy =
			g_hash_table_lookup(copies, GSIZE_TO_POINTER(cookie ^ address));
		if (copy && copy->votes[build] > most) {
			most = copy->votes[build];
			best = build;
		}
	}
	return best;
}

static void take_segment(struct mimalloc *mimalloc, const struct segment *segment)
{
	take_overhead(mimalloc, range_at(segment->range.start, segment->own_slices * SLICE_SIZE));
	uint64_t index = segment->own_slices, count = 0;
	for (struct span span; index < segment->entry_count; index = index_after(segment, &span)) {
		if (!read_span(mimalloc->image, segment, index, &span))
			return pages_list_lost(mimalloc, segment->range.start + index * SLICE_SIZE);
		count += !span.is_free;
		if (span.is_free) {
			take_returnable(mimalloc, span.page.range);
		} else if (span.is_sound) {
			g_array_append_val(mimalloc->pages, span.page);
			heaps_add(mimalloc, span.heap, segment->version->start != START_RECORDED);
		} else {
			pages_list_lost(mimalloc, span.page.range.start);
		}
	}
	/* A secure build keeps the last slice as a guard. */
	if (index < range_size(segment->range) / SLICE_SIZE)
		take_returnable(mimalloc,
				range_at(segment->range.start + index * SLICE_SIZE, SLICE_SIZE));
	if (count != segment->used)
		pages_list_lost(mimalloc, segment->range.start);
}

/* A look at every 8192nd page. */
static GArray *list_places(const struct image *image)
{
	GArray *places = ARRAY_OF(target_addr);
	FOR_EACH_IN (const struct range, range, image->pages)
		for (target_addr at = align_up(range->start, SEGMENT_ALIGNMENT); at < range->end;
		     at += SEGMENT_ALIGNMENT)
			g_array_append_val(places, at);
	return places;
}

/*
 * A freed segment keeps its header while it waits to be used again. In an arena, parts of its
 * memory may belong to others by now, so there the arena decides. Elsewhere it waits whole, in a
 * cache.
 */
static void take_freed(struct mimalloc *mimalloc, const GArray *freed, GArray *taken)
{
	ranges_normalise(taken);
	FOR_EACH_IN (const struct range, range, freed)
		if (!ranges_common_size(taken, *range))
			take_returnable(mimalloc, *range);
}

bool segments_read(struct mimalloc *mimalloc)
{
	const struct image *image = mimalloc->image;
	g_autoptr(GArray) places = list_places(image);
	g_autoptr(GHashTable) copies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	FOR_EACH_IN (const target_addr, place, places)
		vote(mimalloc, *place, copies);

	g_autoptr(GArray) taken = ranges_create();
	g_autoptr(GArray) freed = ranges_create();
	bool is_found = false;
	FOR_EACH_IN (const target_addr, place, places) {
		/* Inside a huge object there may still be the header of an earlier segment. */
		int build = ranges_have(taken, *place) ? -1 : find_build(image, *place, copies);
		struct segment segment;
		if (build < 0)
			continue;
		is_found = true;
		if (!read_segment(image, *place, build, &segment)) {
			pages_list_lost(mimalloc, *place);
		} else if (segment.used) {
			take_segment(mimalloc, &segment);
			ranges_add(taken, segment.range);
		} else {
			g_array_append_val(freed, segment.range);
		}
	}
	if (is_found)
		arenas_read_around_segments(mimalloc, taken);
	take_freed(mimalloc, freed, taken);
	return is_found;
}
