/*
 * Where the target's resident memory is. Each part is counted by itself, so that their sum can be
 * checked:
 * rss = allocated - not_resident + allocator_free + allocator_overhead + unexplained + other
 */
#pragma once

#include "graph/graph.h"

struct memory_split {
	uint64_t objects;
	uint64_t allocated;
	uint64_t unreachable, not_resident; /* parts of allocated */
	uint64_t unreachable_not_resident;  /* what those two have in common */
	uint64_t typed, owned;              /* more parts: with a type, and with an owner only */
	uint64_t allocator_free, allocator_overhead;
	/* The free bytes that the allocator could give back, and those beside live objects. */
	uint64_t free_returnable, free_pinned;
	uint64_t unexplained; /* anonymous memory that no reader claims */
	uint64_t other;       /* stacks, module data and files */
	uint64_t rss;
	uint64_t pss; /* 0 if the source does not tell */
	uint64_t processes, threads, mappings;
};

/* One reader's objects. */
struct object_split {
	uint64_t count, resident, not_resident;
	uint64_t garbage; /* the resident bytes of a collected heap's dead objects */
};

/* It also fills in `by_reader`. */
struct memory_split memory_split_count(const struct graph *graph, struct pool *pool,
				       struct object_split by_reader[MAX_READERS]);

void memory_split_add(struct memory_split *sum, const struct memory_split *more);

/*
 * Once pools are cut up (heap/cut.h). A block from an allocator stays one object of its reader, and
 * only what was found in the program's own mappings is new.
 */
void memory_split_add_mapped(struct memory_split *split, const struct graph *graph,
			     struct pool *pool, struct object_split by_reader[MAX_READERS]);
