/*
 * Go's types, in one form for all three sources: the runtime's descriptors, which survive
 * stripping; DWARF, for the types of variables that have no descriptor; and our own account of what
 * maps and channels are made of.
 *
 * A type starts with only its name, kind and size. go_types_complete() adds its parts and its
 * slots, the places that hold a pointer, so a census reads only the types that the heap has. Any
 * worker may call these functions.
 */
#pragma once

#include <pthread.h>

#include "base/keys.h"
#include "heap/go/module.h"
#include "types/entry.h"

enum {
	GO_MASK_WORDS = 64,
	GO_MAX_TYPES = 1 << 20,
	GO_TYPE_CACHE_BITS = 13,
};

struct go_field {
	const char *name; /* empty for one of ours that a path need not mention */
	uint64_t offset;
	struct go_type *type;
};

struct go_slot {
	uint64_t offset; /* of the pointer, which is an interface's second word */
	/* Of the pointer, slice, string and so on. GO_ARRAY stands for all its elements' slots. */
	struct go_type *type;
	struct go_type *target; /* NULL if the type does not tell */
	const char *path;
};

struct go_type {
	uint32_t index;
	enum go_kind kind;
	uint64_t size;
	const char *name;
	bool is_part;   /* of a string, map or channel: an array of it has the same name */
	bool is_shape;  /* generic code's stand-in for all types with one layout */
	bool is_common; /* the runtime's one struct for all maps or channels, which says too little
			 */
	bool is_runtimes; /* one of the runtime's own, or a pointer to one */
	uint32_t name_hash;
	target_addr descriptor; /* or 0 */
	const struct go_module *module;
	struct entry entry; /* if it comes from DWARF */
	key_id keys[2];     /* of one and of an array, once asked for */

	/* The rest is there once it is complete. */
	bool is_complete, is_being_completed;
	bool has_pointers;
	bool lacks_slots; /* it is too large or too deep, or a part could not be read */
	uint8_t alignment;
	uint8_t wrappings; /* how many structs, itself and those within it, start at its start */
	uint64_t mask;     /* which of the first GO_MASK_WORDS words the collector follows */
	struct go_type *key, *element;
	struct go_type *other; /* a map's header; what a directory's pointer holds in a small map */
	uint64_t length;
	struct go_field *fields;
	struct go_slot *slots;
	uint32_t field_count, slot_count;
};

struct go_types {
	const struct image *image;
	const GArray *modules;
	bool has_swiss_maps;
	struct go_type **all; /* by index, from 1 */
	uint32_t count;
	struct go_type *word, *string_data;

	pthread_mutex_t lock; /* recursive */
	GHashTable *by_address, *by_entry, *made;
	GPtrArray *memory;
	GStringChunk *texts;
	/* Read without the lock: what a descriptor's or an itab's address stands for. */
	const struct go_known_address {
		target_addr address;
		struct go_type *type;
	} * cache[1 << GO_TYPE_CACHE_BITS];
};

struct go_types *go_types_create(const struct image *image, const GArray *modules,
				 bool has_swiss_maps);
void go_types_destroy(struct go_types *types);

/* These give NULL for what is no descriptor, or for an interface's first word, no itab either. */
struct go_type *go_types_at(struct go_types *types, target_addr descriptor);
struct go_type *go_types_dynamic(struct go_types *types, target_addr first_word);

struct go_type *go_types_from_dwarf(struct go_types *types, const struct go_module *module,
				    Dwarf_Die *die);

/* A module's unnamed types, among them pointers to named ones, in order of name. May be NULL. */
struct go_type *go_types_linked(struct go_types *types, const struct go_module *module,
				size_t index);

static inline size_t go_types_linked_count(const struct go_module *module)
{
	return module->type_links.left / sizeof(uint32_t);
}

/* The complete type of that name, such as "runtime.g", or NULL. Not while workers run. */
struct go_type *go_types_find(struct go_types *types, const struct go_module *module,
			      const char *name);

/* A new type with that kind and element, or with a copy of those fields. */
struct go_type *go_types_make(struct go_types *types, const char *name, enum go_kind kind,
			      struct go_type *element);
struct go_type *go_types_make_struct(struct go_types *types, const char *name, uint64_t size,
				     const struct go_field *fields, uint32_t count);

/* The channel whose record is `record`, with a buffer of such elements. */
struct go_type *go_types_channel(struct go_types *types, struct go_type *record,
				 struct go_type *element);

/* That function's closure. `captured` is its struct, or NULL. */
struct go_type *go_types_closure(struct go_types *types, const struct go_function *function,
				 struct go_type *captured);

void go_types_complete_slowly(struct go_types *types, struct go_type *type);

static inline struct go_type *go_types_complete(struct go_types *types, struct go_type *type)
{
	if (type && G_UNLIKELY(!__atomic_load_n(&type->is_complete, __ATOMIC_ACQUIRE)))
		go_types_complete_slowly(types, type);
	return type;
}

/* These take a complete type. */
const struct go_field *go_type_field(const struct go_type *type, const char *name);

/* The slot at that offset, never a GO_ARRAY, or NULL. Appends its path, unless `path` is NULL. */
const struct go_slot *go_type_slot_at(const struct go_type *type, uint64_t offset, GString *path);

/* Whether a value is just one pointer, which an interface then holds without a box. */
static inline bool go_type_is_direct(const struct go_type *type)
{
	return type->size == TARGET_WORD && type->has_pointers;
}

/* Whether the slot's target is one value, and not an array of them. */
static inline bool go_slot_leads_to_one(const struct go_slot *slot)
{
	return slot->type->kind == GO_POINTER || slot->type->kind == GO_MAP;
}
