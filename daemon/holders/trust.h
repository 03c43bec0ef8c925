/* How far the pointer in a field can be trusted, and the words for that place. */
#pragma once

#include "names/names.h"

/* Best first. */
enum trust {
	TRUST_TYPED,
	TRUST_CONSERVATIVE, /* nothing says what lies there */
	TRUST_UNLIKELY,     /* the type has no pointer there, so it is probably left over */
};

/*
 * A larger object of unknown type is called a block. It may be a table or a buffer, so its words
 * are not told apart by their offsets, and they are more often left over than a struct's.
 */
static inline bool trust_is_block(const struct names *names, const struct heap *heap, object_id id)
{
	enum {
		LARGEST_STRUCT = 512
	};
	const struct name *name = names_of(names, id);
	return !name->has_layout && name->evidence != EVIDENCE_RUNTIME &&
	       heap_size(heap, id) > LARGEST_STRUCT;
}

/* Offsets that give the same number have the same words. For any worker. */
uint64_t trust_fold_offset(const struct names *names, const struct heap *heap, object_id id,
			   uint64_t offset);

/* Appends the words for the field: ".next", "[]" or "+24". */
void trust_append_field(const struct names *names, const struct heap *heap, object_id id,
			target_addr slot, GString *text);
