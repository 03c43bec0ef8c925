/* jemalloc 5.1 to 5.3.1 on x86-64 with 4 KiB pages, from include/jemalloc/internal/. */
#pragma once

#include "base/address.h"

/* The start of edata_t (edata.h), which before 5.3 is extent_t (extent_structs.h). */
struct edata {
	uint64_t bits;
	target_addr address; /* a large object may start anywhere in its extent's first page */
	uint64_t size;       /* but for a base block's, with a serial number in the low bits */
};

enum {
	EDATA_ARENA_MASK = 0xfff,
	EDATA_IS_SLAB = 1 << 12,
	EDATA_CLASS_BITS = 8, /* where these begin differs; the free count follows them */
	EDATA_FREE_COUNT_BITS = 10,
	EDATA_ALIGNMENT = 64,
	EDATA_SLAB_BITMAP = 64, /* a set bit is a free region */
	SLAB_MAX_REGIONS = 512,
	EDATA_SIZE = EDATA_SLAB_BITMAP + SLAB_MAX_REGIONS / 8,
};

struct version {
	unsigned class_shift;
	bool has_split_cache; /* into tcache_t and tcache_slow_t */
};

/* base_block_t (base.h): a mapping for metadata. Its edata describes what is still unused. */
struct base_block {
	uint64_t size;
	target_addr next;
	struct edata rest;
};

enum {
	BASE_BLOCK_ALIGNMENT = 2 << 20
};

/*
 * rtree_t (rtree.h): a root in .bss, and leaves with an entry per page. An extent is entered at its
 * first and last page, and a slab at all of them.
 */
struct tree_shape {
	unsigned levels, bits_per_level;
	unsigned entry_size; /* in a leaf; its first word leads to the edata */
};

enum {
	TREE_SMALLEST_ROOT = TARGET_WORD << 15,
	TREE_ENTRY_ADDRESS_BITS = 48,
};

/* sc.h: four classes to each doubling. The number of classes is the class of a free extent. */
enum {
	CLASSES_PER_DOUBLING = 4,
	CLASS_COUNT_QUANTUM_16 = 232,
	CLASS_COUNT_QUANTUM_8 = 235,
	SMALLEST_LARGE_CLASS = 4 * TARGET_PAGE,
};

/* cache_bin_t (cache_bin.h). Its stack grows down, and the bounds keep only their low bits. */
struct cache_bin {
	target_addr head;
	uint64_t requests;
	uint16_t low_water, full, empty;
};

/* The same before 5.3. */
struct old_cache_bin {
	int32_t low_water;
	uint32_t count;
	uint64_t requests;
	target_addr stack_end;
};

/* tcache_structs.h and tcache_types.h. */
enum {
	/* tcache_t is a pointer to its tcache_slow_t, which ends with one back; and the bins. */
	TCACHE_BINS = 8,
	TCACHE_SLOW_ARENA = 40,
	TCACHE_SLOW_MAX_SIZE = 320,
	TCACHE_LARGEST_CLASS = 8 << 20,

	/* Before 5.3: the small bins; other fields, the arena among them; and the large bins. */
	OLD_TCACHE_BINS = 16,
	OLD_TCACHE_MAX_GAP = 160,
	OLD_TCACHE_SMALL_STACK = 200 * TARGET_WORD, /* at most */
	OLD_TCACHE_LARGE_STACK = 20 * TARGET_WORD,

	/* The table of explicit caches. An entry may also link free ones, or ask for a new one. */
	TCACHES_COUNT = 4094,
	TCACHES_NEEDS_NEW = 1,
};
