/*
 * What DWARF does not say of libraries' containers. A rule gives a container a
 * stand-in: a made-up type with just the pointers that own something, and with their true types.
 */
#pragma once

#include "types/rules/stand_in.h"

/* NULL if the type is to be taken as it was declared. */
struct type *rules_stand_in(struct catalog *catalog, struct type *type);

/* What takes the place of a pointer to that type, as to a library's opaque struct; or NULL. */
struct type *rules_pointer_to(struct catalog *catalog, struct type *target);

/* Whether it is a container's node as iterators see it, which says nothing of the element. */
bool rules_is_internal(const struct type *type);

/* Whether a path shows the member, as source code would. */
bool rules_shows_member(const struct type *owner, const struct member *member);
