/* How far the pointer in a field or a root can be trusted, and the words for that place. */
#pragma once

#include "names/names.h"

/* Best first. */
enum trust {
	TRUST_TYPED,
	TRUST_CONSERVATIVE, /* nothing says what lies there */
	TRUST_UNLIKELY,     /* the type has no pointer there, so it is probably left over */
};

/* Offsets that give the same number have the same words. For any worker. */
uint64_t trust_fold_offset(const struct names *names, const struct heap *heap, object_id id,
			   uint64_t offset);

/* These append the words. */
enum trust trust_of_field(const struct names *names, const struct heap *heap, object_id id,
			  target_addr slot, GString *text);
enum trust trust_of_root(const struct names *names, const struct graph *graph,
			 const struct root *root, GString *text);
