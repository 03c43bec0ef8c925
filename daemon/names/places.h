/*
 * What the names tell of a place inside an object or a root: whether it can hold a pointer, and
 * what the source code calls it.
 */
#pragma once

#include "names/name.h"

struct catalog;
struct instance;

/* What the object is taken for, with its bytes and its type's catalog; NULL if it has no layout. */
const struct shape *names_type_of(const struct names *names, object_id id,
				  struct instance *instance, struct catalog **catalog);

/* Whether the object's type can have a pointer at that offset. For any worker. */
bool names_may_point(const struct names *names, object_id id, uint64_t offset);

/*
 * A number for the field at that offset: among objects of one name, equal numbers mean an equal
 * text, and all elements of an array have the same. It is no offset. For any worker.
 */
uint64_t names_fold_offset(const struct names *names, object_id id, uint64_t offset);

/*
 * For holders' paths, from any worker. These append a place as source code would write it,
 * and return whether it is typed, which is to say that the pointer there is no mere guess.
 * A field is ".next", ".ht_table[]" or "[]", else "+24". A root is "server.db", or names a thread,
 * a function and a variable, else says what it can.
 */
bool names_append_field(const struct names *names, object_id id, target_addr slot, GString *text);
bool names_append_root(const struct names *names, const struct root *root, GString *text);
