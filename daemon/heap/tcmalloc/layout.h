/* gperftools 2.8 to 2.18 on x86-64 with its default pages of 8 KiB, from the headers in src/. */
#pragma once

#include "base/address.h"

/* common.h. Class 0 is that of a span with one large object. */
enum {
	TCMALLOC_PAGE_SHIFT = 13,
	MAX_CLASSES = 128,
	LARGEST_CLASS = 256 << 10,
};

/* span.h: a run of pages. */
struct span {
	uint64_t first_page, page_count;
	target_addr next, previous;
	target_addr free_objects; /* linked through their first words */
	uint16_t used_count;      /* which includes those in caches */
	uint8_t size_class;
	uint8_t flags;
};

enum {
	SPAN_LOCATION_MASK = 3,
	SPAN_IN_USE = 0,
	SPAN_MAX_OBJECTS = 1 << 16,
};

/*
 * TCMalloc_PageMap2 (pagemap.h): a root in .bss, and leaves with a pointer per page. A span is
 * entered at its first and last page, and one of small objects at all. Other entries may be stale.
 */
enum {
	MAP_LEAF_BITS = 18,
	MAP_LEAF_SIZE = TARGET_WORD << MAP_LEAF_BITS,
	MAP_ROOT_SIZE = TARGET_WORD << 17,
};

enum {
	TRANSFER_SLOTS = 64
};

/* CentralFreeList (central_freelist.h): Static::central_cache_ has one per class. */
struct central_list {
	uint64_t lock;
	uint64_t size_class;
	struct span full_spans, other_spans; /* the heads of two rings */
	uint64_t span_count, free_count;
	struct {
		target_addr head, tail;
	} batches[TRANSFER_SLOTS];
	uint32_t batch_count;
	uint8_t rest[60];
};

/* ThreadCache::FreeList (thread_cache.h): a ThreadCache starts with one per class. */
struct thread_list {
	target_addr head;
	uint32_t length, low_water, max_length, overages;
	uint32_t object_size;
};

/* What follows those lists differs between versions, and has the links to other threads' caches. */
enum {
	THREAD_CACHE_TAIL = 64,
	THREAD_CACHE_SIZE = MAX_CLASSES * sizeof(struct thread_list) + THREAD_CACHE_TAIL,
};

/* PageHeapAllocator (page_heap_allocator.h), which hands out the spans' own records. */
struct record_pool {
	target_addr unused;
	uint64_t unused_size;
	target_addr free_records;
	uint32_t used_count;
};

enum {
	RECORD_POOL_INCREMENT = 128 << 10,
	RECORDS_NEVER_USED = 2, /* Static::InitStaticVars() skips these */
};
