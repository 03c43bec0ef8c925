/* What the parts of the mimalloc reader share. */
#pragma once

#include "heap/mimalloc/layout.h"
#include "heap/reader.h"

enum {
	FREE_LIST,
	LOCAL_FREE_LIST,
	THREAD_FREE_LIST, /* freed by other threads; its page still counts them as used */
	LIST_COUNT
};

/* A page of any version. */
struct page {
	struct range range; /* its slices */
	target_addr start;  /* of its first block */
	uint64_t block_size;
	uint32_t reserved, capacity,
		used; /* blocks that fit; that are set up; that were given out */
	target_addr lists[LIST_COUNT];
	uint64_t keys[2];     /* with which links are scrambled, or 0 */
	target_addr list_end; /* what the last link unscrambles to */
	target_addr thread;   /* its owner's thread pointer, if it has one */
	uint8_t tag;
	bool has_aligned; /* the program has been given an address inside one of its blocks */
};

/* All copies of the allocator together. */
struct mimalloc {
	struct reading *reading;
	const struct image *image;
	GArray *data;      /* ranges: the touched data of the modules that may have a copy */
	GArray *pages;     /* in address order, once all are listed */
	GArray *lost;      /* the addresses of pages whose records make no sense */
	GHashTable *heaps; /* of version 2: from the address of each that owns a page, to a flag */
	GArray *delayed;   /* as in slab.h: freed blocks that wait for their page's thread */
	bool has_canaries; /* at the end of the blocks of some copy */
};

/* Whether mimalloc is linked into the module, used or not. */
bool code_has_mimalloc(const struct module *module);
void mimalloc_plan(const GPtrArray *modules, struct plan *plan);

/* These list the pages of version 2 and of version 3. False if no such copy is in use. */
bool segments_read(struct mimalloc *mimalloc);
bool page_map_read(struct mimalloc *mimalloc);

/*
 * These account for what lies in arenas outside of the segments, or of the pages. The first gets
 * the segments as `taken`, and adds the arenas to that.
 */
void arenas_read_around_segments(struct mimalloc *mimalloc, GArray *taken);
void arenas_read_around_pages(struct mimalloc *mimalloc, const GArray *arenas, const GArray *pages);

/* An arena of version 3. */
struct page_arena {
	struct range range;
	uint64_t own_slices;
	target_addr free_bits;
};

/* In address order. */
GArray *arenas_list(const struct mimalloc *mimalloc);

enum slice_use {
	SLICE_IS_FREE,
	SLICE_HAS_RECORDS,
	SLICE_IS_GIVEN_OUT,
};

enum slice_use arenas_slice_use(const struct image *image, const struct page_arena *arena,
				target_addr slice);

/* Fills `delayed` from `heaps`. */
void heaps_read(struct mimalloc *mimalloc);
void heaps_add(struct mimalloc *mimalloc, target_addr heap, bool is_old);

/* Whether its counts and addresses agree with each other. */
bool page_is_sound(const struct page *page);
void pages_note_lost(const struct mimalloc *mimalloc, target_addr address);
void pages_walk(struct mimalloc *mimalloc);

static inline void pages_list_lost(const struct mimalloc *mimalloc, target_addr address)
{
	g_array_append_val(mimalloc->lost, address);
}

static inline const struct page *pages_find(const struct mimalloc *mimalloc, target_addr address)
{
	return ranges_find_element(mimalloc->pages, address);
}

static inline void take_returnable(const struct mimalloc *mimalloc, struct range range)
{
	reading_add_returnable(mimalloc->reading, 0, range);
	reading_claim(mimalloc->reading, 0, range);
}

static inline void take_overhead(const struct mimalloc *mimalloc, struct range range)
{
	reading_add_overhead(mimalloc->reading, 0, range);
	reading_claim(mimalloc->reading, 0, range);
}

/* mi_ptr_decode(). */
static inline target_addr link_unscramble(uint64_t link, const uint64_t keys[2])
{
	uint64_t value = link - keys[0];
	return (value >> keys[0] % 64 | value << -keys[0] % 64) ^ keys[1];
}

/* Random keys are as good as never both small enough for addresses. */
static inline bool are_keys(const uint64_t keys[2])
{
	return (keys[0] | keys[1]) >= TARGET_ADDRESS_END;
}

/* Goes through the words of `data`. */
#define FOR_EACH_DATA_WORD(at, mimalloc)                                                           \
	FOR_EACH_IN (const struct range, at##_range, (mimalloc)->data)                             \
		for (target_addr at = at##_range->start; (at) < at##_range->end;                   \
		     (at) += TARGET_WORD)
