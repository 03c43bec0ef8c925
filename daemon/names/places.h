/*
 * What the names tell of a place inside an object or a root: whether it can hold a pointer, and
 * what the source code calls it.
 */
#pragma once

#include "image/symbols.h"
#include "names/name.h"

struct catalog;
struct instance;

/* What the object is taken for, with its bytes and its type's catalog; NULL if it has no layout. */
const struct shape *names_type_of(const struct names *names, object_id id,
				  struct instance *instance, struct catalog **catalog);

/* Whether the object's type can have a pointer at that offset. For any worker. */
bool names_may_point(const struct names *names, object_id id, uint64_t offset);

struct field_facts {
	uint32_t offset; /* in the type, so the same for all elements of an array */
	bool is_pointer;
};

/* For an object that has a layout, and for any worker. */
struct field_facts names_field_at(const struct names *names, object_id id, uint64_t offset);

/*
 * A number for the field at that offset: among objects of one name, equal numbers mean an equal
 * text, and all elements of an array have the same. It is no offset. For any worker.
 */
uint64_t names_fold_offset(const struct names *names, object_id id, uint64_t offset);

/* Whether it is its runtime that names an object's fields. */
static inline bool names_has_runtime_fields(const struct names *names, const struct heap *heap,
					    object_id id)
{
	return names_of(names, id)->evidence == EVIDENCE_RUNTIME && heap_reader_of(heap, id)->field;
}

/*
 * For any worker. Appends a field as source code would write it: ".next", ".ht_table[]" or "[]",
 * else "+24". Returns whether it is typed, which is to say that the pointer there is no mere guess.
 */
bool names_append_field(const struct names *names, object_id id, target_addr slot, GString *text);

/* The same with what declares the field: "dictEntry.key". False if the layout has none there. */
bool names_append_owning_field(const struct names *names, object_id id, target_addr slot,
			       GString *text);

/*
 * A pointer to a pool's start also leads to its first item. These say whether the pointer at that
 * offset, or the root, has a type that makes it one to the item. For any worker.
 */
bool names_field_means_item(const struct names *names, object_id id, uint64_t offset,
			    object_id item);
bool names_root_means_item(const struct names *names, const struct root *root);

/* Demangled. */
void names_append_symbol(const struct symbol *symbol, GString *text);

enum variable_kind {
	VARIABLE_NONE, /* debug information has no variable there */
	VARIABLE_POINTER,
	VARIABLE_DATA, /* its type is no pointer */
};

/*
 * Appends the variable that a root lies in, as a path writes it, such as "server.db" or with its
 * thread and function; and to `owner` as a key does.
 */
enum variable_kind names_append_variable(const struct names *names, const struct root *root,
					 GString *text, GString *owner);

/* An address in the code of the frame that holds a root on a stack; 0 if it is not known. */
target_addr names_frame_code(const struct names *names, const struct root *root);

/* Whether the debug information of the module at that address is in use. */
bool names_have_debug_info(const struct names *names, target_addr code);
