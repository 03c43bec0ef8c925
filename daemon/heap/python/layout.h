/*
 * CPython's structures on x86-64, from Include/ and Objects/obmalloc.c of 3.11.2, 3.12 and 3.13, in
 * builds with the GIL and without debugging. What differs between them is in struct python_layout.
 */
#pragma once

#include "base/address.h"

enum {
	PY_ARENA_SIZE = 1 << 20,
	PY_POOL_SIZE = 1 << 14,
	PY_SIZE_STEP = 16,
	PY_SIZE_CLASSES = 32,

	/* The radix tree that tells an arena's addresses from malloc's. */
	PY_MAP_MIDDLE_SHIFT = 34,
	PY_MAP_MIDDLE_LENGTH = 1 << 15,
	PY_MAP_BOTTOM_SIZE = 1 << 17,
};

struct arena_object {
	target_addr address;   /* 0 if the entry is not in use */
	target_addr next_pool; /* pools from here on were never used */
	uint32_t free_pools, total_pools;
	target_addr free_list, next, previous;
};

struct pool_header {
	uint32_t count, padding;
	target_addr free_block, next, previous;
	uint32_t arena_index, size_class;
	uint32_t next_offset; /* blocks from here on were never used */
	uint32_t max_next_offset;
};

/* From the PyObject's own address. Before it may lie two words for the collector, and two more. */
enum {
	PY_REFCOUNT = 0,
	PY_TYPE = 8,
	PY_HEADER = 16,
	PY_SIZE = 16,
	PY_PREHEADER_STEP = 16,
	PY_MANAGED_DICT = -24,
	PY_MANAGED_VALUES = -32,

	PY_TYPE_NAME = 24,
	PY_TYPE_BASIC_SIZE = 32,
	PY_TYPE_ITEM_SIZE = 40,
	PY_TYPE_FLAGS = 168,
	PY_TYPE_WEAKLIST_OFFSET = 208,
	PY_TYPE_MEMBERS = 240,
	PY_TYPE_BASE = 256,
	PY_TYPE_DICT = 264,
	PY_TYPE_DICT_OFFSET = 288,
	PY_TYPE_SIZE = 408,

	PY_TUPLE_ITEMS = 24,
	PY_LIST_ITEMS = 24,
	PY_DICT_KEYS = 32,
	PY_DICT_VALUES = 40,
	PY_SET_MASK = 32,
	PY_SET_TABLE = 40,
	PY_SET_ENTRY_SIZE = 16,
	PY_BYTEARRAY_BYTES = 32,
	PY_STRING_STATE = 32,
	PY_MODULE_DICT = 16,
	PY_WEAKREF_CALLBACK = 24,
	PY_CODE_LOCAL_NAMES = 96,
	PY_CODE_QUALIFIED_NAME = 128,
};

/* What is no PyObject. */
enum {
	PY_DEQUE_BLOCK_NEXT = 520,
	PY_FRAME_LOCALS = 72,
	PY_STACK_CHUNK_SIZE = 8,
	PY_STRING_COMPACT = 1 << 5,
	PY_STRING_ASCII = 1 << 6,
	PY_STRING_KIND_SHIFT = 2,
};

enum {
	PY_FLAG_INLINE_VALUES = 1 << 2,
	PY_FLAG_MANAGED_WEAKREF = 1 << 3,
	PY_FLAG_MANAGED_DICT = 1 << 4,
	PY_FLAG_HEAP_TYPE = 1 << 9,
	PY_FLAG_READY = 1 << 12,
	PY_FLAG_COLLECTED = 1 << 14,
};

/* PyDictKeysObject. Its indices follow, and then entries of a key and a value. */
struct dict_keys {
	uint64_t refcount;
	uint8_t log2_size, log2_index_bytes;
	uint8_t kind; /* 0: each entry starts with a hash */
	uint32_t version;
	uint64_t usable, entry_count;
};

struct member_def {
	target_addr name;
	uint64_t type, offset, flags;
	target_addr doc;
};

enum {
	PY_VALUES_EMBEDDED = 2,
	PY_VALUES_VALID = 3
};

struct python_layout {
	unsigned minor;
	/* Where an instance has its attributes while it has no dict. */
	enum {
		VALUES_BESIDE_DICT,
		VALUES_TAGGED_AS_DICT,
		VALUES_INLINE
	} values;
	unsigned values_header;
	unsigned type_qualified_name, type_shared_keys;
	unsigned ascii_size, compact_size, string_utf8;
	unsigned frame_code, frame_previous;
	unsigned thread_id, thread_stack_chunk, thread_stack_top;
	unsigned thread_frame; /* or a _PyCFrame, which has it at `cframe_frame` */
	int cframe_frame;
};

/* NULL for a version that we do not know. */
const struct python_layout *layout_of_python(unsigned minor);
