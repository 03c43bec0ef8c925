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
	key_id plain_key; /* the same, but of an untyped object just its size: "untyped 56 B" */
	enum evidence evidence;
	/* Which of the first EDGE_WORDS words can hold a pointer: all, if the type is unknown. */
	uint16_t pointer_words;
	bool has_layout;      /* if not, names_may_point() is true of every offset */
	bool is_all_pointers; /* it has a layout, and that is true all the same */
	bool is_rest;         /* of a pool. It takes no owner, and yet says no more than one */
	bool is_direct;       /* `field` points to it, and not just to something that leads to it */
	key_id field;  /* the one that holds an untyped object, if that is sure; else NO_KEY */
	uint32_t hash; /* of the plain key's text, so the same in every run */
	const struct shape *shape; /* NULL unless debug information or a vtable gave the name */
};

enum {
	NAMES_REGION_SHIFT = 14
};

struct names {
	uint32_t *of_object; /* an index into the table */
	const struct name *table;
	uint32_t count;          /* of the table's rows */
	const bool *has_untyped; /* per 1 << NAMES_REGION_SHIFT ids; it stays in the cache */
	uint64_t typed_bytes;    /* of the objects that a census counts */
	uint64_t rest_bytes;     /* the part of those that is the rest of pools */
	struct names_store *store;
};

static inline const struct name *names_of(const struct names *names, object_id id)
{
	return &names->table[names->of_object[id]];
}

static inline bool name_is_untyped(const struct name *name)
{
	return name->evidence >= EVIDENCE_OWNER;
}

static inline enum evidence name_evidence_shown(const struct name *name)
{
	return name->is_rest ? EVIDENCE_OWNER : name->evidence;
}

static inline bool names_is_untyped(const struct names *names, object_id id)
{
	return names->has_untyped[id >> NAMES_REGION_SHIFT] && name_is_untyped(names_of(names, id));
}

/* What an untyped object's key begins with. */
#define NAMES_UNTYPED "untyped "

/* What follows a name that is a guess, where that is shown. */
#define NAMES_GUESS " (guess)"
