/* glibc's malloc on x86-64, from malloc/malloc.c and malloc/arena.c of 2.17 to 2.43. */
#pragma once

#include "base/address.h"

/* struct malloc_chunk. A chunk in use lends its successor's first word to the program. */
enum {
	CHUNK_PREVIOUS_SIZE = 0,
	CHUNK_SIZE = 8,
	CHUNK_MEMORY = 16, /* what malloc returns; in a cached chunk, the link to the next */
	CHUNK_ALIGNMENT = 16,
	CHUNK_MIN_SIZE = 32,
	CHUNK_FENCE_SIZE = 16,
	CHUNK_FREE_HEADER = 48,

	CHUNK_PREVIOUS_IN_USE = 1,
	CHUNK_IS_MAPPED = 2,
	CHUNK_NON_MAIN_ARENA = 4,
	CHUNK_FLAGS = 7,

	CHUNK_ON_HUGE_PAGES = 1, /* in a mapped chunk's first word, from 2.43 on */
};

/* struct malloc_state, counted from its field `top`, as only what comes before that has changed. */
enum {
	ARENA_LAST_BIN = 2032, /* which is never used, and so points to itself less CHUNK_MEMORY */
	ARENA_NEXT = 2064,
	ARENA_SYSTEM_MEMORY =
		2088, /* a word earlier if it does not count its threads, as before 2.23 */
	ARENA_END = 2104,
};

/* And counted from its start. */
enum {
	ARENA_FLAGS = 4,
	ARENA_NONCONTIGUOUS = 2,
};

struct arena_layout {
	unsigned top, fastbin_count; /* the fastbins end at `top` */
	unsigned mapped_tail; /* what a mapped chunk's size leaves out at the mapping's end */
	bool is_old; /* before 2.27: it may have no thread caches, and count mapped chunks unlocked
		      */
};

/* heap_info, at the start of each heap of an arena other than the main one. */
struct heap_info {
	target_addr arena, previous;
	uint64_t size, writable_size;
};

/* In struct malloc_par: n_mmaps, n_mmaps_max, max_n_mmaps and no_dyn_threshold. */
struct mapping_counters {
	uint32_t count, limit, peak, is_tuned;
};

/*
 * The end of struct malloc_par. Before 2.26 it stops after sbrk_base, and before 2.24 an unused
 * word comes before that.
 */
struct malloc_parameters {
	/* struct mapping_counters starts at the second of these from 2.35 on, and the third before.
	 */
	uint32_t counters[6];
	uint64_t mapped_bytes, max_mapped_bytes;
	target_addr sbrk_base;
	uint64_t tcache_bins, tcache_max_bytes;
};

/* tcache_perthread_struct: a count for each bin, and then a list for each. */
struct tcache_layout {
	unsigned bins, count_size;
	bool counts_chunks; /* rather than the places left */
};

enum {
	TCACHE_SMALL_BINS = 64
};
