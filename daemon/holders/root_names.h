/*
 * Puts roots in words, and says how much each is worth as a holder. Roots that read alike, such as
 * the elements of a global array, share one root_name.
 */
#pragma once

#include "holders/trust.h"

enum {
	/* Beside the kinds of enum root_kind: the head of a structure that no root reaches. */
	ROOT_LOST = ROOT_UNCLAIMED + 1
};

/* Best first. */
enum root_class {
	CLASS_DECLARED, /* by the program or its runtime */
	CLASS_GLOBAL,
	CLASS_PASSING, /* on a stack, or in memory of which nothing is known */
	/* A library of the system. It seldom holds the program's data, but reuses its memory. */
	CLASS_SYSTEM,
	CLASS_STALE, /* in a frame whose variables are known, and in none of them */
};

struct root_name {
	const char *text;  /* as a path begins */
	const char *owner; /* as a key ends; NULL if it is not worth naming there */
	unsigned kind;     /* an enum root_kind, or ROOT_LOST */
	enum root_class class;
	enum trust trust;
	bool is_variable; /* of the debug information */
	const struct module *module;
	target_addr slot; /* of the first root of this name */
};

struct root_names {
	GArray *list; /* struct root_name; the better of two that are worth the same comes first */
	uint32_t *of_root; /* an index into the list, for each root that was asked for */
	GHashTable *by_text;
	GStringChunk *texts;
};

/* With `skips_typed`, only for the roots that point to untyped objects. */
struct root_names *root_names_create(const struct graph *graph, const struct names *names,
				     bool skips_typed);
void root_names_destroy(struct root_names *root_names);
DEFINE_CLEANUP(root_names)

/* Returns the index of this or an equal one. The texts are copied. */
uint32_t root_names_add(struct root_names *root_names, struct root_name name);

static inline const struct root_name *root_names_at(const struct root_names *root_names,
						    uint32_t index)
{
	return &g_array_index(root_names->list, struct root_name, index);
}

/* As pointer_is_suspect(). A global often points into its object with good reason, as a string's
 * does. */
static inline bool root_is_suspect(const struct root_name *name, edge to)
{
	return name->trust != TRUST_TYPED && name->class != CLASS_GLOBAL && to & OBJECT_INTERIOR;
}
