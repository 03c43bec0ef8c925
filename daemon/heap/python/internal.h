/* What the parts of the CPython reader share. python.c says how they work together. */
#pragma once

#include "heap/python/layout.h"
#include "heap/reader.h"

/* What an allocation is to Python. */
enum role {
	ROLE_NONE,
	/* These are the interpreter's own; see internals.c. */
	ROLE_HASH_TABLE,
	ROLE_SYNTAX_TREE,
	ROLE_ALLOCATOR,   /* pymalloc's own tables */
	ROLE_STATE,       /* of an interpreter or a thread */
	ROLE_FREED_KEYS,  /* a dict's table that waits on a free list */
	ROLE_FREED_BLOCK, /* the same of a deque's blocks */

	ROLE_OBJECT,
	ROLE_FREED, /* an object that waits on its type's free list */
	/* The rest are buffers, which an object owns. */
	ROLE_ITEMS,
	ROLE_KEYS,
	ROLE_SHARED_KEYS,
	ROLE_VALUES,
	ROLE_TABLE,
	ROLE_DATA,
	ROLE_BLOCK,       /* of a deque */
	ROLE_SPARE_BLOCK, /* one that it keeps for later */
	ROLE_ARRAY,       /* a numpy array's elements */
	ROLE_SHAPE,       /* its dimensions and strides */
	ROLE_BUFFER,      /* whose layout we do not know */
	ROLE_COUNT,
};

static inline bool role_is_buffer(enum role role)
{
	return role > ROLE_FREED;
}

/* The type written in C from which a type's objects have more than plain fields. */
enum base {
	BASE_OTHER,
	BASE_INT,
	BASE_FLOAT,
	BASE_BYTES,
	BASE_STRING,
	BASE_TUPLE,
	BASE_LIST,
	BASE_DICT,
	BASE_SET,
	BASE_BYTEARRAY,
	BASE_DEQUE,
	BASE_CODE,
	BASE_TYPE,
	BASE_MODULE,
	BASE_FUNCTION,
	BASE_FRAME,
	BASE_GENERATOR, /* or a coroutine */
	BASE_TRACEBACK,
	BASE_TASK,
	BASE_GREENLET,
	BASE_CONTEXT,
	BASE_CONTEXT_VARIABLE,
	BASE_CONTEXT_PAIRS,    /* a node of a context's tree, with variables and values */
	BASE_CONTEXT_BRANCHES, /* one with only other nodes */
	BASE_ARRAY,
};

/* What a word holds. */
enum reference_kind {
	REFERENCE_UNKNOWN,    /* only the type's C code knows whether it is a pointer */
	REFERENCE_NONE,       /* a number, or a pointer that keeps nothing alive */
	REFERENCE_OWNED,      /* an object, whose reference count includes this one */
	REFERENCE_BORROWED,   /* an object, whose count may not */
	REFERENCE_ATTRIBUTES, /* the __dict__, which is owned */
	REFERENCE_BUFFER,
};

struct field {
	const char *name; /* NULL if it has none; empty for FIELD_STORAGE */
	enum reference_kind kind;
	target_addr
		name_address; /* if the name is the target's, which may have made it at run time */
};

struct python_type {
	target_addr address;
	char *name;
	enum base base;
	bool is_subclass; /* of its base, and not that itself */
	bool is_built_in; /* the interpreter's own, as is all that its objects point to */
	unsigned preheader;
	uint64_t flags, size, item_size;
	int64_t dict_offset;
	target_addr shared_keys;
	struct field *fields; /* by word, from the object's address */
	unsigned field_count;
	unsigned fields_end;     /* no field from here on holds anything */
	key_id keys[ROLE_COUNT]; /* once interned */
};

/* A sparse hash table, for lookups that mostly miss. */
struct address_table {
	struct address_slot {
		target_addr address;
		size_t index;
	} * slots;
	unsigned bits;
};

enum mark {
	MARK_CONSTANT = 1 << 0,   /* a string in the program's code */
	MARK_ATTRIBUTES = 1 << 1, /* some object's __dict__ */
};

struct python {
	struct reading *reading;
	const struct image *image;
	const struct module *module;
	struct python_layout layout;
	target_addr type_of_types;
	struct range runtime; /* _PyRuntime */
	bool has_debug_hooks;

	GArray *interpreters;    /* target_addr */
	GArray *threads;         /* struct python_thread */
	GArray *thread_frames;   /* struct frame; the owner is an index in `threads` */
	GArray *greenlet_frames; /* struct frame, by their owners' ids; the innermost first */
	GArray *arena_tables;    /* target_addr */
	GArray *state_roots;     /* see leftovers.c */

	GArray *types;
	struct address_table type_table;

	/* For each of the heap's objects. */
	uint8_t *roles, *marks;
	uint32_t *links; /* an object's type; a buffer's owner */
	struct big_array role_memory, mark_memory, link_memory;
};

/* A PyObject, with the memory that it may use. */
struct instance {
	const struct python_type *type;
	target_addr address;
	struct range block;
};

static inline struct address_table address_table_create(size_t count)
{
	unsigned bits = g_bit_storage(count) + 3;
	return (struct address_table){g_new0(struct address_slot, (size_t)1 << bits), bits};
}

/* The address's slot, or the empty one where it belongs. */
static inline struct address_slot *address_table_find(const struct address_table *table,
						      target_addr address)
{
	size_t slot = address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - table->bits);
	while (table->slots[slot].address && table->slots[slot].address != address)
		slot = (slot + 1) & (((size_t)1 << table->bits) - 1);
	return &table->slots[slot];
}

static inline struct python_type *python_type_at(const struct python *python, size_t index)
{
	return &g_array_index(python->types, struct python_type, index);
}

/* The type at that address, or NULL. */
static inline const struct python_type *python_find_type(const struct python *python,
							 target_addr address)
{
	const struct address_slot *slot = address_table_find(&python->type_table, address);
	return slot->address ? python_type_at(python, slot->index) : NULL;
}

/* The type of the object at that address, in the heap or not; NULL if there is none. */
static inline const struct python_type *python_type_of(const struct python *python,
						       target_addr object)
{
	return python_find_type(python,
				image_word(python->image, object + python->layout.object_type));
}

static inline bool python_is_a(const struct python *python, target_addr object, enum base base)
{
	const struct python_type *type = python_type_of(python, object);
	return type && type->base == base;
}

/* A large block has two such headers, as one debug allocator passes it on to the next. */
static inline struct range python_skip_debug_headers(const struct image *image, struct range block)
{
	struct debug_header header;
	for (int i = 0; i < 2 && range_size(block) > sizeof(header); i++) {
		__builtin_memcpy(&header, image_bytes(image, block.start), sizeof(header));
		uint64_t size = GUINT64_FROM_BE(header.big_endian_size);
		if (header.guard != PY_DEBUG_GUARD || size > range_size(block) - sizeof(header))
			break;
		block = range_at(block.start + sizeof(header), size);
	}
	return block;
}

/* The part of a counted allocation that the program asked for, as far as is known. */
static inline struct range python_block(const struct python *python, object_id id)
{
	const struct heap *heap = python->reading->heap;
	struct range block = range_at(heap_address(heap, id), heap_size(heap, id));
	return python->has_debug_hooks ? python_skip_debug_headers(python->image, block) : block;
}

/* The counted allocation that has that address, or NO_OBJECT. */
static inline object_id python_find(const struct python *python, target_addr address)
{
	const struct heap *heap = python->reading->heap;
	object_id id = heap_find(heap, address);
	return id == NO_OBJECT || heap->flags[id] & OBJECT_UNCOUNTED ? NO_OBJECT : id;
}

/* For an object, live or freed; for a buffer, its owner. */
static inline struct instance python_instance(const struct python *python, object_id id)
{
	id = role_is_buffer(python->roles[id]) ? python->links[id] : id;
	const struct python_type *type = python_type_at(python, python->links[id]);
	struct range block = python_block(python, id);
	return (struct instance){type, block.start + type->preheader, block};
}

/* The live object that is exactly at that address, or NO_OBJECT. */
static inline object_id python_find_object(const struct python *python, target_addr address)
{
	object_id id = python_find(python, address);
	return id != NO_OBJECT && python->roles[id] == ROLE_OBJECT &&
			       python_instance(python, id).address == address
		       ? id
		       : NO_OBJECT;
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

/* The int at that address, or 0 if the image lacks it. */
static inline int32_t python_int(const struct python *python, target_addr address)
{
	int32_t value;
	return image_read(python->image, address, &value, sizeof(value)) ? value : 0;
}

/* All of the header's bytes are there. */
static inline uint64_t python_refcount(const struct python *python, const uint8_t *header)
{
	if (!python->layout.is_free_threaded)
		return load_u32(header);
	struct shared_refcount count;
	__builtin_memcpy(&count, header, sizeof(count));
	return count.local + (count.shared - (count.shared & (PY_SHARED_REFCOUNT_UNIT - 1))) /
				     PY_SHARED_REFCOUNT_UNIT;
}

enum {
	OBJECTS_PER_TASK = 1 << 14
};

#define FOR_EACH_OBJECT_OF_TASK(id, python, task)                                                  \
	for (object_id id = (task)*OBJECTS_PER_TASK,                                               \
		       id##_end = MIN(((task) + 1) * OBJECTS_PER_TASK,                             \
				      (python)->reading->heap->count);                             \
	     (id) < id##_end; (id)++)

static inline size_t python_task_count(const struct python *python)
{
	return pool_tasks_for(python->reading->heap->count, OBJECTS_PER_TASK);
}

/* In a path: a key that is data, or a name that was made at run time. */
#define ELLIPSIS "…"

/* contents.c */

/* A row of words: each is `stride` bytes after the one before. None if the image lacks any. */
struct items {
	target_addr first;
	uint64_t count, stride;
};

static inline target_addr items_slot(struct items items, uint64_t index)
{
	return items.first + index * items.stride;
}

/* The index of the item whose stride has that slot; `count` or more if there is none. */
static inline uint64_t items_index(struct items items, target_addr slot)
{
	return items.count ? (slot - items.first) / items.stride : 0;
}

static inline target_addr items_at(const struct python *python, struct items items, uint64_t index)
{
	return index < items.count ? image_word(python->image, items_slot(items, index)) : 0;
}

struct items contents_tuple(const struct python *python, target_addr tuple);
struct items contents_list(const struct python *python, target_addr list);
struct items contents_set(const struct python *python, target_addr set);

/* The keys in a PyDictKeysObject. Unless the dict is split, each one's value is the next word. */
struct items contents_keys(const struct python *python, target_addr keys);

/* A dict, or an instance's attributes: keys and values, of which a missing one is 0. */
struct pairs {
	struct items keys, values;
};

struct pairs contents_dict(const struct python *python, target_addr dict);

/* The attributes that an instance keeps in an array, not in a dict. */
struct pairs contents_attributes(const struct python *python, const struct instance *instance);

/* The dict's pairs or the instance's attributes, whichever have their values in that buffer. */
struct pairs contents_values(const struct python *python, const struct instance *owner,
			     struct range buffer);

/* Up to 3.11, a subclass of int, bytes or tuple has its dict after the items: that slot, or 0. */
target_addr contents_trailing_dict(const struct python *python, const struct instance *instance);

/* What a function keeps of its own: defaults for its last arguments, cells for its last locals. */
struct captures {
	struct items defaults, cells;
};

struct captures contents_captures(const struct python *python, const struct instance *function);

struct items contents_context_node(const struct python *python, const struct instance *node);

/* After 0 comes the deque's first block, and after its last one 0. The chain may be a loop. */
target_addr contents_next_deque_block(const struct python *python, target_addr deque,
				      target_addr block);

/* The items of a deque in one of its blocks. */
struct items contents_deque_block(const struct python *python, target_addr deque,
				  target_addr block);

/* A numpy array's own memory. Each of these is 0 if it has none, as a view has no data. */
struct array {
	target_addr data, shape;
	uint64_t length;
	unsigned dimensions;
	enum {
		ARRAY_OF_NUMBERS,
		ARRAY_OF_OBJECTS,
		ARRAY_OF_UNKNOWN
	} kind;
	uint64_t item_size;
};

struct array contents_array(const struct python *python, target_addr array);

/* The characters of a str, or the bytes of a bytes or a bytearray. */
struct text {
	target_addr start;
	uint64_t length;
	unsigned width;       /* of a character */
	const uint8_t *bytes; /* NULL if the image lacks them */
};

struct text contents_string(const struct python *python, target_addr string);
struct text contents_bytes(const struct python *python, target_addr bytes);
struct text contents_bytearray(const struct python *python, target_addr bytearray);
gunichar contents_character(struct text text, uint64_t index);

/* Appends a str as UTF-8, shortened if it is very long. False if it is none. */
bool contents_append_name(const struct python *python, target_addr string, GString *text);

/* The same for a C string. */
bool contents_append_c_name(const struct python *python, target_addr string, GString *text);

/* Whether the address lies in a str that is part of the program's code, and so is no data. */
bool contents_is_constant(const struct python *python, target_addr string);

/* The value under that name in a dict, or 0. */
target_addr contents_look_up(const struct python *python, target_addr dict, const char *name);

/* descriptions.c */

/* Sets the type's base and its fields, from the types that it derives from and its own members. */
void descriptions_apply(const struct python *python, struct python_type *type);

/* The word in the field that has that name, or 0. */
target_addr descriptions_read(const struct python *python, target_addr object, const char *name);

/* types.c */

void types_find(struct python *python);
void types_release(struct python *python);

/* frames.c */

struct reference_sink {
	/* `role` is for a REFERENCE_BUFFER. */
	void (*add)(struct reference_sink *sink, target_addr slot, target_addr pointer,
		    enum reference_kind kind, enum role role);
};

/* A call of a function. Its slots are the locals, and then a stack of temporary values. */
struct frame {
	target_addr address, code; /* no code if there is no such frame */
	struct items slots;
	uint32_t local_count;
	uint32_t live_count; /* the first slots, which are sure to hold references or nothing */
	bool is_running;     /* so it does not say how many of the other slots are in use */
	uint32_t owner;
};

struct frame frames_read(const struct python *python, target_addr address, bool is_running);

/* The frame that lies in a frame object or, from 3.11 on, in a generator. */
struct frame frames_within(const struct python *python, const struct instance *instance);

/* The frame that a frame object or a generator stands for, wherever that lies. */
struct frame frames_of(const struct python *python, target_addr object);

void frames_visit(const struct python *python, const struct frame *frame,
		  struct reference_sink *sink);

/* The same for a frame of a thread or a greenlet, which up to 3.10 also holds the frame itself. */
void frames_visit_running(const struct python *python, const struct frame *frame,
			  struct reference_sink *sink);

static inline struct range frames_range(const struct frame *frame)
{
	return (struct range){frame->address, items_slot(frame->slots, frame->slots.count)};
}

/* Appends "function(): " and the name of what that word of the frame holds. */
void frames_append_name(const struct python *python, const struct frame *frame, target_addr slot,
			GString *text);

/* The str that names one of the code's locals, or 0. */
target_addr frames_local_name(const struct python *python, target_addr code, uint64_t index);
uint64_t frames_local_count(const struct python *python, target_addr code);

/* stacks.c */

struct python_thread {
	target_addr state;
	const char *name;
};

void stacks_find_threads(struct python *python);

/* Lists the frames of threads and greenlets, and claims the memory that they lie in. */
void stacks_find_frames(struct python *python);

/* Those of one greenlet. */
const struct frame *stacks_of_greenlet(const struct python *python, object_id id, size_t *count);

/* pools.c */

void pools_read(struct python *python);

/* Gives pymalloc's tables, which come from malloc, their role. */
void pools_mark_tables(struct python *python);

/* references.c */

/* False if its layout is not known at all. */
bool references_visit(const struct python *python, object_id id, struct reference_sink *sink);

/* roles.c */

/* These give every allocation its role; the last adopts those of malloc's that are Python's. */
void roles_find_objects(struct python *python);
void roles_find_buffers(struct python *python);
void roles_adopt(struct python *python);

/* fields.c */

void fields_append_name(const struct python *python, object_id id, target_addr slot, GString *text);

/* internals.c */

/* Gives the interpreter's own allocations their roles: those that show what they are... */
void internals_mark(struct python *python);

/* ...and those that are known by this one, which its state points to. */
void internals_mark_from(struct python *python, object_id id);

/* leftovers.c */

/* Takes the interpreter's own words out of the roots, and keeps those that may be real. */
void leftovers_hide(struct python *python);
void leftovers_visit_roots(const struct python *python, struct root_sink *sink);

/* variables.c */

/* Module variables, class attributes, and the locals of running functions. */
void variables_visit(const struct python *python, struct root_sink *sink);

/* origins.c */

void *python_origins_create(const struct reading *reading, struct keys *keys);
key_id python_origins_key(void *state, object_id id, key_id type);
void python_origins_destroy(void *state);

/* show.c */

bool python_show(const struct reading *reading, object_id id, struct display *display);
bool python_show_contents(const struct reading *reading, object_id id, struct contents *contents);
