/* Hints: what the user says of pointers that DWARF leaves open. docs/hints.md has the language. */
#pragma once

#include "names/type.h"

struct hint_condition {
	char *field, *value;
	bool is_negated;
};

/* What stands after the "=". */
struct hint_meaning {
	char *type; /* NULL if the declared one stays */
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

/* Fails if one of the catalog's hints names what the target does not have. */
MUST_CHECK bool hints_check(struct catalog *catalog, const char *path, GError **error);

/* A hint as it applies to one member of a struct that is being laid out. */
struct hint_override {
	uint64_t offset;
	const char *name; /* the member's own string */
	unsigned depth;
	struct type *type;
	const struct hint *path; /* for what lies beyond the member */
	const struct condition *conditions;
	unsigned condition_count;
};

/* Adds those for a struct at that offset, which `path` led to. The first that applies counts. */
void hints_for_struct(struct catalog *catalog, struct type *type, const struct hint *path,
		      uint64_t offset, unsigned depth, GArray *overrides);

/* What a pointer is by a hint on its typedef, or NULL. */
struct type *hints_for_typedef(struct catalog *catalog, struct type *pointer);
