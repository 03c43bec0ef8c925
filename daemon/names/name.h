/* The result of naming: each object's key, and how it was found. */
#pragma once

#include "base/keys.h"
#include "graph/graph.h"

/* Best first. */
enum evidence {
	EVIDENCE_RUNTIME,
	EVIDENCE_VTABLE,
	EVIDENCE_HINT,
	EVIDENCE_POINTER,
	EVIDENCE_GUESS,
	EVIDENCE_OWNER,
	EVIDENCE_SIZE,
	EVIDENCE_COUNT,
};

/* What objects that are named alike share. */
struct name {
	key_id key;
	enum evidence evidence;
	/* Which of the first EDGE_WORDS words can hold a pointer: all, if the type is unknown. */
	uint16_t pointer_words;
	bool has_layout;      /* if not, names_may_point() is true of every offset */
	bool is_all_pointers; /* it has a layout, and that is true all the same */
};

struct names {
	const uint32_t *of_object; /* an index into the table */
	const struct name *table;
	/* Of the objects that a census counts: those with a type, and those with an owner only. */
	uint64_t typed_bytes, owned_bytes;
	struct names_store *store;
};

static inline const struct name *names_of(const struct names *names, object_id id)
{
	return &names->table[names->of_object[id]];
}
