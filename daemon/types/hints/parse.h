/*
 * Parses hints: what the user says of pointers that DWARF leaves open. It goes line by line, by
 * recursive descent, and leaves the names for apply.h to look up. docs/hints.md has the language.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct hint_condition {
	char *field, *value;
	bool is_negated;
	bool is_mask; /* the field has one of the value's bits */
};

/* What stands after the "=". */
struct hint_meaning {
	char *type;         /* NULL if the declared one stays */
	GArray *conditions; /* struct hint_condition, on what is pointed to */
	bool is_pool;       /* that is a block, with items of the type */
	uint64_t stride;
	unsigned stars;
	char *length, *key;
	uint64_t tag_bits;
	int64_t past;
};

/* One step of a hint. Hints that begin with the same steps share them, so they form a tree. */
struct hint {
	unsigned number, line;
	char *owner;                  /* a struct, a global or a pointer's typedef */
	char *field;                  /* "v.val"; NULL for the owner as a whole */
	unsigned elements;            /* how many "[]" follow the field */
	GArray *conditions;           /* struct hint_condition */
	struct hint_meaning *meaning; /* NULL if no hint ends here */
	GPtrArray *next;
};

/* The root of the tree. `path` is for messages. */
MUST_CHECK struct hint *hints_parse(const char *path, const char *text, size_t size,
				    GError **error);
MUST_CHECK struct hint *hints_read(const char *path, GError **error);
void hints_destroy(struct hint *hints);
