/*
 * CPython's structures on x86-64, from Include/ and Objects/obmalloc.c of 3.9 to 3.15. What is the
 * same in all of them is here. The rest is in offsets.def, which becomes a struct python_layout.
 */
#pragma once

#include "base/notes.h"
#include "image/image.h"

enum {
	PY_FLAG_INLINE_VALUES = 1 << 2,
	PY_FLAG_MANAGED_WEAKREF = 1 << 3,
	PY_FLAG_MANAGED_DICT = 1 << 4,
	PY_FLAG_HEAP_TYPE = 1 << 9,
	PY_FLAG_READY = 1 << 12,
	PY_FLAG_COLLECTED = 1 << 14,
};

enum {
	PY_MANAGED_SIZE = 2 * TARGET_WORD, /* before an object with either of the managed flags */
	PY_SET_ENTRY_SIZE = 16,
};

/* The start of an object in a free-threaded build. */
struct shared_refcount {
	uint64_t owner;
	uint32_t flags, local;
	int64_t shared; /* times PY_SHARED_REFCOUNT_UNIT */
};

enum {
	PY_SHARED_REFCOUNT_UNIT = 4
};

/* What PYTHONMALLOC=debug puts before each block. Eight more guard bytes follow the block. */
struct debug_header {
	uint64_t big_endian_size;
	uint64_t domain : 8, guard : 56;
};

#define PY_DEBUG_GUARD UINT64_C(0xfdfdfdfdfdfdfd)

/* A string's state, shifted by string_kind_shift. */
enum {
	PY_STRING_WIDTH = 0x7,
	PY_STRING_IS_COMPACT = 0x8,
	PY_STRING_IS_ASCII = 0x10,
};

/* PyDictKeysObject from 3.11 on. Its indices follow, and then entries of a key and a value. */
struct dict_keys {
	uint64_t refcount;
	uint8_t log2_size, log2_index_bytes, kind;
	uint32_t version;
	uint64_t usable, count;
};

enum {
	PY_KEYS_HAVE_HASHES = 0, /* each entry starts with one */
	PY_KEYS_ARE_STRINGS = 1,
};

/* From 3.13 on, attribute values start with this. */
struct values_header {
	uint8_t capacity, size;
	uint8_t is_embedded; /* in the instance */
	uint8_t is_valid;
	uint32_t padding;
};

/* collections.deque after its header, from Modules/_collectionsmodule.c. */
struct deque {
	uint64_t length;
	target_addr left, right;
	uint64_t left_index, right_index, state, max_length;
	uint64_t spare_count; /* from 3.11 on, like the blocks */
	target_addr spare[16];
};

enum {
	PY_DEQUE_BLOCK_ITEMS = 64
};

struct deque_block {
	target_addr left, items[PY_DEQUE_BLOCK_ITEMS], right;
};

/* The array of an instance's attribute values, while it has no dict. */
enum values_place {
	VALUES_IN_DICT,        /* up to 3.10 it always has one */
	VALUES_BESIDE_DICT,    /* 3.11: a pointer in the word before the dict's */
	VALUES_TAGGED_AS_DICT, /* 3.12: a pointer, less one, in place of the dict */
	VALUES_INLINE,         /* after the instance's fields */
};

struct python_layout {
	int minor;
	bool is_free_threaded;
	enum values_place values;
#define ROW(name, ...) int name;
#define FIELD(name, at) int name;
#include "heap/python/offsets.def"
#undef FIELD
#undef ROW
};

/*
 * Works out the layout of the interpreter in that module, whose _PyRuntime is at `runtime`. If it
 * is not one that we know, this says so in the notes and returns false.
 */
bool layout_find(const struct image *image, const struct module *module, target_addr runtime,
		 target_addr type_of_types, struct python_layout *layout, struct notes *notes);
