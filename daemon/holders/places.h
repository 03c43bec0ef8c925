/* The words for the places that hold pointers, and how far a pointer there can be trusted. */
#pragma once

#include "names/names.h"

/* Best first. */
enum trust {
	TRUST_TYPED,
	TRUST_CONSERVATIVE, /* nothing says what lies there */
	TRUST_UNLIKELY,     /* the type has no pointer there, so it is probably left over */
};

/* Offsets that give the same number have the same words. For any worker. */
uint64_t places_fold_offset(const struct names *names, const struct heap *heap, object_id id,
			    uint64_t offset);

/* These are for one thread at a time. */
enum trust places_append_field(const struct names *names, const struct heap *heap, object_id id,
			       target_addr slot, GString *text);
enum trust places_append_root(const struct names *names, const struct graph *graph,
			      const struct root *root, GString *text);
