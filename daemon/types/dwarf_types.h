/*
 * Turns DWARF's entries into types, and finds types by name and by size. Each entry is converted
 * once, when first needed, and equal types of different units are interned as one. Searches go
 * through dwarf_index.h.
 */
#pragma once

#include "types/type.h"

struct type *dwarf_types_convert(struct catalog *catalog, struct catalog_module *module,
				 Dwarf_Die *die);

/* The type of a variable, a member or a pointer's target; void if the entry has none. */
struct type *dwarf_types_of(struct catalog *catalog, struct catalog_module *module, Dwarf_Die *die);

/* In the lists below, the definition that the most units repeat comes first. */

/* What a declaration may mean: its own module's types of that name, or else another's. */
type_list dwarf_types_define(struct catalog *catalog, struct type *declaration);

/* By a name in its simplified spelling, which may be a typedef's. `near` may be NULL. */
type_list dwarf_types_named(struct catalog *catalog, struct catalog_module *near, const char *name);

/* The first of those, or one of C's scalars, which need no debug information; or NULL. */
struct type *dwarf_types_spelled(struct catalog *catalog, struct catalog_module *near,
				 const char *name);

/* The module's structs with a size in the range; NULL if there are too many to tell apart. */
type_list dwarf_types_sized(struct catalog *catalog, struct catalog_module *module,
			    struct range sizes);

/* Adds the names of the module's types and globals, as new strings, for suggestions. */
void dwarf_types_list_names(struct catalog *catalog, struct catalog_module *module,
			    GPtrArray *names);

/* An entry's name with its scopes, as the compiler wrote them. Free it with g_free(). */
char *dwarf_types_qualify(const struct dwarf_index *index, Dwarf_Die *die, const char *name);

/* A global's or a function static's name, as keys and hints have it. */
const char *dwarf_types_variable_name(struct catalog *catalog, const struct dwarf_index *index,
				      Dwarf_Die *variable);

/* The module and the entry of the function with that code; NULL if there is no record of it. */
struct catalog_module *dwarf_types_function_at(struct catalog *catalog, target_addr code,
					       Dwarf_Die *function);
