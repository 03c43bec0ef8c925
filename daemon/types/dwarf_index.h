/*
 * An index of a module's DWARF, built in one walk: where types are defined, which scopes lie around
 * an entry, and the variables and functions by address. A type that many units repeat is entered
 * once, by a hash of its name, size and line. A stem is a name without its template arguments.
 * Addresses are the file's, without the bias.
 */
#pragma once

#include "image/debug_info.h"
#include "types/entry.h"

/* A named type, once however many units repeat it. */
struct definition {
	struct entry entry;
	const char *name; /* without its scopes */
	uint64_t identity;
	uint32_t size; /* of a struct, or a typedef's anonymous one; else 0 */
	uint32_t repeats;
	struct definition *next; /* with the same name up to any template arguments */
};

struct placed_entry {
	uint64_t address, end; /* `end` is for functions */
	struct entry entry;
};

struct dwarf_index {
	struct debug_info *info;
	GHashTable *by_stem;   /* struct definition */
	GPtrArray *by_size;    /* the definitions of structs */
	GArray *scopes;        /* in the order of their entries */
	GArray *variables;     /* struct placed_entry, by address */
	GArray *thread_locals; /* by offset in the module's TLS block */
	GArray *functions;
	unsigned missing_units; /* split ones whose .dwo was not found */
	unsigned damaged_units;
	bool lacks_type_units; /* which libdw does not find in split DWARF */
	uint64_t typed_code;   /* the bytes of code in the units that have types */
	bool has_rust_types;
};

struct dwarf_index *dwarf_index_create(struct debug_info *info);
void dwarf_index_destroy(struct dwarf_index *index);

/* The first definition whose own name agrees with this one up to any '<'. */
const struct definition *dwarf_index_definitions(const struct dwarf_index *index, const char *name);

/* The namespace, class or function around the entry; false at the top level. */
bool dwarf_index_parent(const struct dwarf_index *index, Dwarf_Die *die, Dwarf_Die *parent);

/* Appends the names of the scopes around the entry, each followed by "::". */
void dwarf_index_append_scopes(const struct dwarf_index *index, Dwarf_Die *die, GString *text);

/* How many of the struct placed_entry start at or before the address. */
size_t dwarf_index_search(const GArray *entries, uint64_t address);

bool dwarf_index_function(const struct dwarf_index *index, uint64_t address, Dwarf_Die *function);
