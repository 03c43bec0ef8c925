/*
 * Lists objects' pointers with their places and their trust. The edges of a small object say which
 * words they come from; any other is scanned again. Pointers are handed over in batches, so that
 * the receiver's cache misses overlap.
 */
#pragma once

#include "holders/trust.h"

enum {
	POINTERS_QUEUE = 128,
	/* In place of an offset: the pointer lies further in, or a runtime only implies it. */
	OFFSET_FAR = (1 << 26) - 3,
	OFFSET_IMPLIED,
};

struct pointer {
	object_id from;
	edge to;
	uint32_t offset;
	uint32_t field; /* the offset in the type, so the same for all elements of an array */
	enum trust trust : 8;
	bool is_exact; /* a runtime vouches for it */
	bool is_in_block;
};

/* One worker's list. */
struct pointers {
	const struct graph *graph;
	const struct names *names;
	void (*deliver)(void *context, const struct pointer *pointers, size_t count);
	void *context;
	size_t count;
	struct pointer queue[POINTERS_QUEUE];
	struct scan scan;
};

void pointers_start(struct pointers *pointers, const struct graph *graph, const struct names *names,
		    void (*deliver)(void *, const struct pointer *, size_t), void *context);
void pointers_add_of(struct pointers *pointers, object_id id);
void pointers_flush(struct pointers *pointers);

/* With no type to vouch for them, these are the pointers that are most often left over. */
static inline bool pointer_is_suspect(const struct pointer *pointer)
{
	return pointer->trust != TRUST_TYPED &&
	       (pointer->is_in_block || pointer->to & OBJECT_INTERIOR);
}
