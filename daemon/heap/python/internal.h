/* What the parts of the CPython reader share. */
#pragma once

#include "heap/python/layout.h"
#include "heap/reader.h"

/* What an allocation is to Python. */
enum role {
	ROLE_NONE,
	ROLE_ALLOCATOR, /* pymalloc's own tables */
	ROLE_OBJECT,
	ROLE_FREED, /* an object that waits on its type's free list */
	/* The rest are buffers, which an object owns. */
	ROLE_ITEMS,
	ROLE_KEYS,
	ROLE_SHARED_KEYS,
	ROLE_VALUES,
	ROLE_TABLE,
	ROLE_DATA,
	ROLE_BUFFER, /* whose layout we do not know */
	ROLE_COUNT,
};

/* The built-in type that decides what a type's objects start with. */
enum base {
	BASE_OTHER,
	BASE_OBJECT,
	BASE_PLAIN, /* numbers and bytes, which point to nothing */
	BASE_STRING,
	BASE_TUPLE,
	BASE_LIST,
	BASE_DICT,
	BASE_SET,
	BASE_BYTEARRAY,
	BASE_WEAKREF,
	BASE_CODE,
	BASE_TYPE,
	BASE_MODULE,
	BASE_DEQUE,
};

enum {
	NAMED_SLOTS = 32
};

struct python_type {
	target_addr address;
	char *name;
	enum base base;
	bool is_subclass; /* of its base, and not that itself */
	bool is_built_in; /* the interpreter's own, as is all that its objects point to */
	unsigned preheader;
	uint64_t flags, size, base_size, item_size;
	int64_t weaklist_offset, dict_offset;
	target_addr shared_keys;
	const char *slot_names[NAMED_SLOTS]; /* by word */
	key_id keys[ROLE_COUNT];             /* once interned */
};

struct python {

	struct reading *reading;
	const struct image *image;
	const struct module *module;
	const struct python_layout *layout;
	target_addr type_of_types;

	target_addr arena_table;
	GArray *types;
	uint32_t *type_slots; /* a hash table of indexes + 1, by address */
	unsigned type_slot_bits;

	/* For each of the heap's objects. */
	uint8_t *roles;
	uint32_t *links; /* an object's type; a buffer's owner */
	struct big_array role_memory, link_memory;
};

/* A PyObject, with the allocation that holds it. */
struct instance {
	const struct python_type *type;
	target_addr address;
	struct range block;
};

static inline struct python_type *python_type_at(const struct python *python, size_t index)
{
	return &g_array_index(python->types, struct python_type, index);
}

static inline struct instance python_instance(const struct python *python, object_id id)
{
	const struct heap *heap = python->reading->heap;
	const struct python_type *type = python_type_at(python, python->links[id]);
	struct range block = range_at(heap_address(heap, id), heap_size(heap, id));
	return (struct instance){type, block.start + type->preheader, block};
}

/* The word at that offset, or 0 if it lies outside the allocation. */
static inline uint64_t python_word(const struct python *python, const struct instance *instance,
				   int64_t offset)
{
	target_addr at = instance->address + offset;
	return range_holds(instance->block, at, TARGET_WORD)
		       ? load_u64(image_bytes(python->image, at))
		       : 0;
}

void pools_read(struct python *python);

/* Gives pymalloc's tables, which come from malloc, their role. */
void pools_mark_tables(struct python *python);

void types_find(struct python *python);
void types_release(struct python *python);

static inline size_t types_slot(const struct python *python, target_addr address)
{
	return address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - python->type_slot_bits);
}

/* The type at that address, or NULL. */
static inline const struct python_type *types_at(const struct python *python, target_addr address)
{
	size_t mask = ((size_t)1 << python->type_slot_bits) - 1;
	for (size_t slot = types_slot(python, address); python->type_slots[slot];
	     slot = (slot + 1) & mask)
		if (python_type_at(python, python->type_slots[slot] - 1)->address == address)
			return python_type_at(python, python->type_slots[slot] - 1);
	return NULL;
}

/* Whether there is an object of a type with that base at the address. */
bool types_is_instance(const struct python *python, target_addr object, enum base base);

/* Gives every allocation its role, and adopts those of malloc's that are Python's. */
void roles_assign(struct python *python);

struct reference_sink {
	/* `role` is that of the buffer that it leads to, ROLE_OBJECT, or ROLE_NONE if unknown. */
	void (*add)(struct reference_sink *sink, target_addr slot, target_addr pointer,
		    enum role role);
};

/* False if its layout is not known at all. */
bool references_visit(const struct python *python, object_id id, struct reference_sink *sink);

/* Attribute values, whose names are in the keys that a class's instances share. */
struct values {
	target_addr first, keys;
};

/* `first` is 0 if it has none. */
struct values fields_values(const struct python *python, const struct instance *instance);
void fields_append_name(const struct python *python, object_id id, target_addr slot, GString *text);

/* Module variables, class attributes, and the locals of running functions. */
void variables_visit(const struct python *python, struct root_sink *sink);

/* Keeps what is left over on the interpreter's stacks from holding objects. */
void variables_hide_dead_frames(struct python *python);

/* The entries of a dict's keys: the key's slot is at `first + i * stride`, the value's after it. */
struct entries {
	target_addr first;
	uint64_t count, stride;
};

/* None if they are not all in the image. */
struct entries contents_entries(const struct python *python, target_addr keys);

/* Appends a str as UTF-8. False if it is none, or too long for a name. */
bool contents_append_name(const struct python *python, target_addr string, GString *text);

/* The value under that name in a dict that is not split, or 0. */
target_addr contents_look_up(const struct python *python, target_addr dict, const char *name);
