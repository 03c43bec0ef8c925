/*
 * Questions about what lies inside a type. A struct's members are read from DWARF when the first
 * question about them comes, since a large program has far more types than its heap uses.
 */
#pragma once

#include "types/type.h"

/* The type with its members; for a declaration its likeliest definition, if there is one. */
struct type *type_complete(struct catalog *catalog, struct type *type);

/* A member at any depth, with its offset in the whole. The path is like "a.b[].c". */
bool type_find(struct catalog *catalog, struct type *type, const char *path, struct member *found);

/* The class of the method with that code, or NULL. Any `name` must be the method's. */
struct type *type_of_method(struct catalog *catalog, target_addr code, const char *name);

/* A template's argument, complete; or NULL. */
struct type *type_parameter(struct catalog *catalog, struct type *type, unsigned index);
uint64_t type_alignment(struct catalog *catalog, struct type *type);

/* Whether there is a `part` at that offset: a member, a base or an element, at any depth. */
bool type_contains(struct catalog *catalog, struct type *type, const struct type *part,
		   uint64_t offset);

/* A variable as a struct of its name with one member, so that hints and paths treat both alike. */
struct type *type_of_variable(struct catalog *catalog, const char *name, struct type *type);
