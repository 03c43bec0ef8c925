/*
 * Finds the chunks in thread caches and fastbins. They are free, yet their neighbours' headers say
 * in use, so each is "withheld": marked in a bitmap that the walk of the chunks consults. A
 * thread's cache is found in its TLS, next to the word that points to its arena.
 */
#include <inttypes.h>

#include "heap/glibc/internal.h"
#include "image/threads.h"

static const struct tcache_layout tcache_layouts[] = {
	{.bins = TCACHE_SMALL_BINS, .count_size = 2, .counts_chunks = true}, /* up to 2.41 */
	{.bins = 76, .count_size = 2, .counts_chunks = false},
	{.bins = TCACHE_SMALL_BINS, .count_size = 1, .counts_chunks = true}, /* before 2.30 */
};

enum {
	/* `tcache` and `thread_arena` are thread-locals of one library, and so this close. */
	TLS_NEIGHBOURHOOD = 64,
	TLS_SIZE_OF_LIBC = 256,
	LINK_MASK_SHIFT = 12
};

struct list {
	target_addr head;
	uint64_t link_offset; /* from a chunk to where links point */
	uint64_t chunk_size;  /* or 0 for any */
	bool is_abandoned;    /* by a thread that is gone, so a flaw in it is no damage */
};

/* The size of the chunk there, or 0 if there can be none. */
static uint64_t chunk_size(const struct glibc *glibc, const struct region *region,
			   target_addr chunk)
{
	if (!region || chunk % CHUNK_ALIGNMENT ||
	    !range_holds(region->range, chunk, CHUNK_MIN_SIZE))
		return 0;
	uint64_t size = load_u64(image_bytes(glibc->image, chunk + CHUNK_SIZE)) & ~CHUNK_FLAGS;
	bool fits = size >= CHUNK_MIN_SIZE && size < region->range.end - chunk;
	return fits ? size : 0;
}

static uint64_t member_size(const struct glibc *glibc, const struct list *list, target_addr link)
{
	target_addr chunk = link - list->link_offset;
	const struct region *region = regions_holding(glibc, chunk);
	/* The bins for large chunks take mapped ones too. */
	if (!region && !list->chunk_size && image_captured(glibc->image, chunk, CHUNK_MIN_SIZE)) {
		uint64_t head = load_u64(image_bytes(glibc->image, chunk + CHUNK_SIZE));
		return (head & CHUNK_FLAGS) == CHUNK_IS_MAPPED ? head & ~CHUNK_FLAGS : 0;
	}
	uint64_t size = chunk_size(glibc, region, chunk);
	return !list->chunk_size || size == list->chunk_size ? size : 0;
}

static target_addr next_link(const struct glibc *glibc, const struct list *list, target_addr link,
			     bool masked)
{
	target_addr place = link - list->link_offset + CHUNK_MEMORY;
	return load_u64(image_bytes(glibc->image, place)) ^ (masked ? place >> LINK_MASK_SHIFT : 0);
}

static bool starts_well(const struct glibc *glibc, const struct list *list, bool masked)
{
	enum {
		ENOUGH = 16
	};
	target_addr link = list->head;
	for (int i = 0; link && i < ENOUGH; i++) {
		if (!member_size(glibc, list, link))
			return false;
		link = next_link(glibc, list, link, masked);
	}
	return true;
}

/*
 * Finds out whether links are masked (safe-linking), by trying both ways. They are from 2.32 on,
 * but distributions have backported that.
 */
static void learn_links(struct glibc *glibc, const struct list *list)
{
	bool masked = starts_well(glibc, list, true), plain = starts_well(glibc, list, false);
	if (masked != plain)
		glibc->links = masked ? LINKS_MASKED : LINKS_PLAIN;
}

/* False if it was set already. */
static bool set_bit(struct region *region, target_addr address)
{
	if (!region->withheld)
		region->withheld = g_new0(uint64_t, region_bit(region, region->range.end) / 64 + 1);
	uint64_t *word = &region->withheld[region_bit(region, address) / 64];
	uint64_t bit = UINT64_C(1) << region_bit(region, address) % 64;
	bool was_clear = !(*word & bit);
	*word |= bit;
	return was_clear;
}

/* False if it is withheld already. */
static bool withhold(struct glibc *glibc, target_addr chunk)
{
	struct region *region = regions_holding(glibc, chunk);
	if (!region)
		return g_hash_table_add(glibc->cached_mapped, GSIZE_TO_POINTER(chunk));
	bool is_new = set_bit(region, chunk);
	region->withheld_count += is_new;
	return is_new;
}

/* Returns the bytes of its chunks. */
static uint64_t withhold_list(struct glibc *glibc, const struct list *list)
{
	if (glibc->links == LINKS_UNKNOWN)
		learn_links(glibc, list);
	uint64_t total = 0;
	for (target_addr link = list->head, last = 0; link;) {
		uint64_t size = member_size(glibc, list, link);
		target_addr chunk = link - list->link_offset;
		if (!size || !withhold(glibc, chunk)) {
			target_addr place = (size || !last ? chunk : last) + CHUNK_MEMORY;
			if (!list->is_abandoned)
				reading_note_damage(glibc->reading, place,
						    size ? "a double free" : "a write after free",
						    "a list of freed chunks %s at %#" PRIx64,
						    size ? "repeats" : "breaks off", place);
			break;
		}
		total += size;
		last = chunk;
		link = next_link(glibc, list, link, glibc->links != LINKS_PLAIN);
	}
	return total;
}

static uint64_t bin_chunk_size(unsigned bin)
{
	return CHUNK_MIN_SIZE + bin * CHUNK_ALIGNMENT;
}

static void withhold_fastbins(struct glibc *glibc, const struct arena *arena)
{
	for (unsigned bin = 0; bin < glibc->layout.fastbin_count; bin++) {
		target_addr head = arena->address + glibc->layout.top -
				   (glibc->layout.fastbin_count - bin) * TARGET_WORD;
		withhold_list(glibc, &(struct list){.head = image_word(glibc->image, head),
						    .chunk_size = bin_chunk_size(bin)});
	}
}

static const struct tcache_layout *layout_of_size(uint64_t size)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tcache_layouts); i++) {
		uint64_t request =
			tcache_layouts[i].bins * (tcache_layouts[i].count_size + TARGET_WORD);
		/* A rest too small for a chunk of its own stays attached. */
		if (size - align_up(request + CHUNK_SIZE, CHUNK_ALIGNMENT) < CHUNK_MIN_SIZE)
			return &tcache_layouts[i];
	}
	return NULL;
}

static struct list tcache_list(const struct glibc *glibc, target_addr tcache,
			       const struct tcache_layout *layout, unsigned bin)
{
	target_addr head = tcache + layout->bins * layout->count_size + bin * TARGET_WORD;
	return (struct list){.head = load_u64(image_bytes(glibc->image, head)),
			     .link_offset = CHUNK_MEMORY,
			     .chunk_size = bin < TCACHE_SMALL_BINS ? bin_chunk_size(bin) : 0};
}

static unsigned tcache_count(const struct glibc *glibc, target_addr tcache,
			     const struct tcache_layout *layout, unsigned bin)
{
	return load_u32(image_bytes(glibc->image, tcache + bin * layout->count_size)) %
	       (1U << 8 * layout->count_size);
}

static bool has_layout(const struct glibc *glibc, target_addr tcache,
		       const struct tcache_layout *layout)
{
	unsigned odd_bins = 0;
	for (unsigned bin = 0; bin < layout->bins; bin++) {
		struct list list = tcache_list(glibc, tcache, layout, bin);
		if (list.head && !member_size(glibc, &list, list.head))
			return false;
		odd_bins += layout->counts_chunks &&
			    !list.head != !tcache_count(glibc, tcache, layout, bin);
	}
	/* Its thread may be in the middle of a change to one. */
	return odd_bins <= 1;
}

/* With a very low M_MMAP_THRESHOLD a cache has a page to itself, so its size tells nothing. */
static const struct tcache_layout *take_mapped_tcache(struct glibc *glibc, target_addr tcache)
{
	target_addr chunk = tcache - CHUNK_MEMORY;
	if (chunk % TARGET_PAGE || !image_captured(glibc->image, chunk, TARGET_PAGE) ||
	    image_word(glibc->image, chunk + CHUNK_SIZE) + glibc->layout.mapped_tail !=
		    (TARGET_PAGE | CHUNK_IS_MAPPED))
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(tcache_layouts); i++)
		if (has_layout(glibc, tcache, &tcache_layouts[i]) &&
		    g_hash_table_add(glibc->mapped_caches, GSIZE_TO_POINTER(chunk)))
			return &tcache_layouts[i];
	return NULL;
}

/* Sets the cache's own chunk aside as overhead. NULL if there is no cache at that address. */
static const struct tcache_layout *take_tcache(struct glibc *glibc, target_addr tcache)
{
	target_addr chunk = tcache - CHUNK_MEMORY;
	struct region *region = regions_holding(glibc, chunk);
	if (!region)
		return take_mapped_tcache(glibc, tcache);
	const struct tcache_layout *layout = layout_of_size(chunk_size(glibc, region, chunk));
	if (!layout || !withhold(glibc, chunk))
		return NULL;
	set_bit(region, chunk + CHUNK_ALIGNMENT);
	return layout;
}

/* False if there is no thread cache at that address. */
static bool withhold_tcache(struct glibc *glibc, target_addr tcache, bool is_abandoned)
{
	const struct tcache_layout *layout = take_tcache(glibc, tcache);
	if (!layout)
		return false;
	for (unsigned bin = 0; bin < layout->bins; bin++) {
		struct list list = tcache_list(glibc, tcache, layout, bin);
		list.is_abandoned = is_abandoned;
		uint64_t bytes = withhold_list(glibc, &list);
		if (layout->counts_chunks && !is_abandoned &&
		    bytes != tcache_count(glibc, tcache, layout, bin) * list.chunk_size)
			reading_note_damage(glibc->reading, tcache, NULL,
					    "the thread cache at %#" PRIx64
					    " does not hold the chunks that it counts",
					    tcache);
	}
	return true;
}

/* Whether a word near that address points to a chunk about as large as a thread cache. */
static bool is_near_likely_cache(const struct glibc *glibc, target_addr address)
{
	enum {
		SMALLEST = TCACHE_SMALL_BINS * TARGET_WORD
	};
	for (target_addr at = address - TLS_SIZE_OF_LIBC; at < address + TLS_SIZE_OF_LIBC;
	     at += TARGET_WORD) {
		target_addr chunk = image_word(glibc->image, at) - CHUNK_MEMORY;
		uint64_t size = chunk_size(glibc, regions_holding(glibc, chunk), chunk);
		if (size > SMALLEST && size < 4 * SMALLEST)
			return true;
	}
	return false;
}

enum cache_search {
	CACHE_ABSENT,
	CACHE_OF_UNKNOWN_KIND,
	CACHE_FOUND
};

static enum cache_search withhold_thread(struct glibc *glibc, struct range tls, GHashTable *arenas,
					 bool is_gone)
{
	enum cache_search result = CACHE_ABSENT;
	for (target_addr at = tls.end; at > tls.start;) {
		at -= TARGET_WORD;
		const uint8_t *word = image_bytes(glibc->image, at);
		if (!load_u64(word) || !g_hash_table_contains(arenas, word))
			continue;
		for (int distance = TARGET_WORD; distance <= TLS_NEIGHBOURHOOD;
		     distance += TARGET_WORD)
			if (withhold_tcache(glibc, image_word(glibc->image, at - distance),
					    is_gone) ||
			    withhold_tcache(glibc, image_word(glibc->image, at + distance),
					    is_gone))
				return CACHE_FOUND;
		if (is_near_likely_cache(glibc, at))
			result = CACHE_OF_UNKNOWN_KIND;
	}
	return result;
}

void caches_withhold(struct glibc *glibc)
{
	const struct image *image = glibc->image;
	g_autoptr(GHashTable) arenas = g_hash_table_new(g_int64_hash, g_int64_equal);
	FOR_EACH_IN (struct arena, arena, glibc->arenas) {
		g_hash_table_add(arenas, &arena->address);
		withhold_fastbins(glibc, arena);
	}
	if (glibc->layout.is_old && !glibc->parameters.tcache_bins)
		return;
	uint64_t tls_size = threads_static_tls_size(image);
	enum cache_search best = CACHE_ABSENT;
	g_autoptr(GArray) threads = threads_live_pointers(image);
	g_autoptr(GArray) gone = threads_gone_pointers(image);
	guint live_count = threads->len;
	g_array_append_vals(threads, gone->data, gone->len);
	for (guint i = 0; i < threads->len; i++) {
		struct range tls =
			threads_static_tls(image, g_array_index(threads, target_addr, i), tls_size);
		enum cache_search result = withhold_thread(glibc, tls, arenas, i >= live_count);
		best = MAX(best, result);
	}
	if (best == CACHE_OF_UNKNOWN_KIND)
		notes_add(
			glibc->reading->notes, NOTE_PARTIAL,
			"this glibc's thread caches cannot be read, so some freed objects are counted; heapcensus knows 2.17 to 2.43");
}
