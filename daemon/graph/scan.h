/*
 * Finds the pointers in memory. A word is one if its low 48 bits lie in an object, whatever tag its
 * high bits hold. A pointer that is not aligned, as in a packed struct, must be exactly an object's
 * address. A pointer into its own object, as a short string has, is none. Lines of memory and then
 * lookups wait in queues, so that each step is a tight loop whose cache misses overlap.
 */
#pragma once

#include "graph/filter.h"
#include "heap/reader.h"

/* An object's id, with OBJECT_INTERIOR unless the pointer is exactly the object's address. */
typedef uint32_t edge;

static inline object_id edge_target(edge to)
{
	return to & ~OBJECT_INTERIOR;
}

enum {
	/*
	 * Most objects are small, so a mask can say which words their edges come from: the k-th set
	 * bit is the k-th edge's word. EDGE_WORDS_OTHER says that the mask does not tell all, as
	 * for later words, unaligned pointers or a runtime's object.
	 */
	EDGE_WORDS = 15,
	EDGE_WORDS_OTHER = 1 << EDGE_WORDS,
};

struct found_pointer {
	union {
		target_addr value; /* while it is queued */
		edge to;
	};
	target_addr slot;
	uint32_t owner;
	uint16_t word; /* its bit in edges.words */
	enum __attribute__((packed)) {
		POINTER_EXACT,
		POINTER_ALIGNED,
		POINTER_UNALIGNED
	} kind;
};

enum {
	SCAN_LINES = 64,
	SCAN_QUEUE = 192
};

struct scan {
	struct pointer_sink sink; /* first, so that it leads to the scan */
	const struct heap *heap;
	struct filter filter;
	/* Gets the pointers in the order in which they were found. */
	void (*deliver)(struct scan *scan, const struct found_pointer *found, size_t count);
	void *context;
	bool stopped; /* set it to hear of no more */
	uint32_t owner;
	bool owners_are_objects;
	size_t line_count, queued;
	struct line lines[SCAN_LINES];
	struct found_pointer queue[SCAN_QUEUE + FILTER_LINE];
};

void scan_start(struct scan *scan, const struct heap *heap,
		void (*deliver)(struct scan *, const struct found_pointer *, size_t),
		void *context);

/* The range is captured, and starts at a word. */
void scan_range(struct scan *scan, struct range range, uint32_t owner);

/* Each pointer's owner is its object's id. */
void scan_objects(struct scan *scan, object_id first, object_id end);

/* A value that is in no memory, such as a register's. */
void scan_value(struct scan *scan, uint64_t value, bool is_exact, uint32_t owner);

void scan_flush(struct scan *scan);
