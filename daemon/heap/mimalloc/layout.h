/*
 * mimalloc 2.0.3 to 2.4 and 3.0 to 3.4 on x86-64, and CPython's variant of 2.1.2. From types.h,
 * arena.c and page-map.c. In both lines a page is a run of slices with blocks of one size.
 */
#pragma once

#include "base/address.h"

enum {
	SLICE_SIZE = 64 << 10,
	PAGE_MAX_BLOCKS = 1 << 16,
	THREAD_FREE_FLAGS = 3, /* in the low bits of that list's head */
	/* Secure and debug builds put two keys in each page's record, and a canary in each block.
	 */
	KEYS_SIZE = 2 * TARGET_WORD,
	CANARY_SIZE = 8,
};

/* Version 2. A segment starts with its header, which ends with a record for each slice. */
enum {
	SEGMENT_ALIGNMENT = 32 << 20,
	SEGMENT_MAX_ENTRIES = 1024,
	SEGMENT_HEADER_ROOM = 128 << 10,
};

/* Offsets in mi_segment_t. The count of the header's own slices follows that of all slices. */
struct segment_layout {
	unsigned used, cookie, slice_count, entry_count, thread, entries;
};

/* The start of mi_page_t, which is also mi_slice_t. */
struct slice {
	uint32_t count, back_offset;
	uint8_t bits, unused;
	uint16_t capacity, reserved;
	uint8_t flags, expiry;
	target_addr free;
	union {
		struct {
			uint32_t used, block_size;
			target_addr local_free;
		} old; /* before 2.1.4 */
		struct {
			target_addr local_free;
			uint16_t used, unused[3];
			uint64_t block_size;
			target_addr start;
		} new;
	};
};

/* Then come the keys, if any and from 2.0.9 on, and this. */
struct slice_tail {
	target_addr thread_free, heap;
};

enum {
	SLICE_OLD_SIZE = 40,
	SLICE_HAS_ALIGNED = 2, /* of `flags` */
	SLICE_TAG_SHIFT = 3,   /* in CPython's `bits` */
	SLICE_TAG_MASK = 0xf,
};

/* An old `block_size` that stands for the whole page. */
#define SLICE_HUGE_BLOCK (UINT32_C(1) << 31)

/* mi_heap_t, of which each thread has one or more. */
enum {
	HEAP_DELAYED = 8,
	HEAP_OLD_DELAYED = 2840, /* a word later in a build with canaries */
	/* From that field to the keys; it is a word less before 2.0.7. */
	HEAP_KEYS_DISTANCE = 32,
	/* mi_thread_data_t: a mapping with a thread's first heap, and what that points to first. */
	THREAD_DATA_SIZE = 2 * TARGET_PAGE,
};

/* In mi_arena_t. A pointer to the bitmap of dirty blocks follows, and then that of used ones. */
struct segment_arena {
	target_addr start;
	uint64_t block_count, bitmap_words;
};

enum {
	SEGMENT_ARENA_MAX_SIZE = 256 /* of the record, without its bitmaps */
};

/* Version 3. _mi_page_map has two levels, and a pointer to the page's record for each slice. */
enum {
	SUBMAP_ENTRIES = 1 << 13,
	SUBMAP_SIZE = SUBMAP_ENTRIES * TARGET_WORD,
	MAP_MAX_SIZE = TARGET_ADDRESS_END / SLICE_SIZE / SUBMAP_ENTRIES * TARGET_WORD,
};

/* The start of mi_page_t. */
struct page_record {
	uint64_t thread; /* with flags in the low bits */
	target_addr free;
	uint16_t used, capacity, reserved, unused;
	target_addr local_free, thread_free;
	uint64_t block_size;
	target_addr start; /* from 3.4 on, 32 bits that count words from the record */
};

enum {
	THREAD_FLAGS = 3,
	THREAD_HAS_ALIGNED = 2,
};

/* mi_memid_t: where some memory came from. */
struct origin {
	target_addr base; /* of the mapping, or the arena */
	union {
		uint64_t size;
		struct {
			uint32_t first_slice, slice_count;
		};
	};
	uint32_t kind;
};

enum {
	ORIGIN_SYSTEM = 4,
	ORIGIN_ARENA = 7,
};

/* mi_arena_t, at the start of its own memory. The bitmaps follow, first that of free slices. */
enum {
	ARENA_SLICE_COUNT = 32, /* a word later from 3.2 on; the count of its own slices follows */
	ARENA_MIN_SLICES = 512,
	ARENA_MAX_SLICES = 1 << 18,
	ARENA_MAX_SIZE = 1024,
	BITMAP_CHUNK_BITS = 512, /* a bitmap starts with its number of chunks, and ends with them */
	META_PAGE_ORIGIN = 8,    /* mi_meta_page_t: a slice with the threads' records */
};
