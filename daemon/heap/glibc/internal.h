/* What the parts of the glibc reader share. */
#pragma once

#include "heap/glibc/layout.h"
#include "heap/reader.h"

struct arena {
	target_addr address;
	target_addr top; /* the free chunk at its end */
	uint64_t system_memory;
	bool is_scattered; /* over more than one piece of memory */
};

/* Memory that is cut into chunks: the main arena's heap, or one heap of another arena. */
struct region {
	struct range range; /* from the first chunk on */
	target_addr top;
	uint64_t arena_flag; /* what its chunks in use have of CHUNK_NON_MAIN_ARENA */
	/*
	 * A bit per 16 bytes, set at each chunk that looks in use but is not the program's. The
	 * next bit is set too if the chunk is a thread cache itself, and so overhead.
	 */
	uint64_t *withheld; /* may be NULL */
	uint64_t withheld_count, withheld_seen;
	bool is_walked;
};

struct glibc {
	struct reading *reading;
	const struct image *image;
	struct arena_layout layout;
	GArray *arenas;  /* the main one first */
	GArray *regions; /* in address order */
	GArray *taken;   /* ranges: the regions with their headers, and other readers' memory */
	GHashTable *cached_mapped; /* the mapped chunks that are in thread caches */
	GHashTable *mapped_caches; /* and those that are thread caches */
	bool has_parameters;
	struct malloc_parameters parameters;
	enum {
		LINKS_UNKNOWN,
		LINKS_PLAIN,
		LINKS_MASKED
	} links;
};

/* Adds the code of malloc in that module to the plan. */
void code_plan(const struct module *module, struct plan *plan);

/* False if there is no main arena, or it was never used. */
bool arenas_find(struct glibc *glibc, const struct module *module);

void regions_find(struct glibc *glibc);
struct region *regions_holding(const struct glibc *glibc, target_addr address);

/* Private, writable memory outside the modules that has been touched and is not taken. */
GArray *regions_loose_pages(const struct glibc *glibc);

/* Withholds the chunks of thread caches and fastbins. */
void caches_withhold(struct glibc *glibc);

/* Walks the large regions on all workers, unless one of them is out of the ordinary. */
void stretches_walk(struct glibc *glibc);

/* Walks the other regions, on a worker each, and checks all. */
void chunks_walk(struct glibc *glibc);

/* Makes no notes and no claims. False unless chunks fill exactly that part of the region. */
bool chunks_walk_stretch(struct glibc *glibc, unsigned worker, const struct region *region,
			 struct range stretch, uint64_t *withheld_seen);

/* What is very likely an object's chunk, some way on from `chunk`; 0 if that looks like none. */
target_addr chunks_guess_object(const struct glibc *glibc, const struct region *region,
				target_addr chunk);

/*
 * Where the chunks that start at `chunk` end, at a fence or at the top; 0 if they are no chunks.
 * Each chunk costs one of `budget`.
 */
target_addr chunks_follow(const struct glibc *glibc, const struct region *region, target_addr chunk,
			  uint64_t *budget);

void mapped_find(struct glibc *glibc);

static inline size_t region_bit(const struct region *region, target_addr chunk)
{
	return (chunk - region->range.start) / CHUNK_ALIGNMENT;
}
