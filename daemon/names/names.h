/* A key for each object, and how it was found. */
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

struct names_options {
	const char *hints_path; /* may be NULL */
};

/* Keeps what it learns of the modules from sample to sample. Fails on a bad hints file. */
MUST_CHECK struct names *names_create(struct pool *pool, const struct names_options *options,
				      GError **error);
void names_destroy(struct names *names);

/* Names every object. `keys` is new for each sample. */
MUST_CHECK bool names_assign(struct names *names, const struct graph *graph, struct keys *keys,
			     struct notes *notes, GError **error);

/* Gives back the memory that only assigning needs. */
void names_trim(struct names *names);

static inline const struct name *names_of(const struct names *names, object_id id)
{
	return &names->table[names->of_object[id]];
}

/* Whether the object's type can have a pointer at that offset. For any worker. */
bool names_may_point(const struct names *names, object_id id, uint64_t offset);

/*
 * A number for the field at that offset: among objects of one name, equal numbers mean an equal
 * text, and all elements of an array have the same. It is no offset. For any worker.
 */
uint64_t names_fold_offset(const struct names *names, object_id id, uint64_t offset);

const char *names_evidence_text(enum evidence evidence);

/*
 * For holders' paths, from any worker. These append a place as source code would write it,
 * and return whether it is typed, which is to say that the pointer there is no mere guess.
 * A field is ".next", ".ht_table[]" or "[]", else "+24". A root is "server.db", or names a thread,
 * a function and a variable, else says what it can.
 */
bool names_append_field(const struct names *names, object_id id, target_addr slot, GString *text);
bool names_append_root(const struct names *names, const struct root *root, GString *text);
