/*
 * What is fixed in Go 1.19 to 1.26 on linux/amd64, with the file under src/ that says so. Structs
 * that change from release to release, such as g and mspan, are not here: the program's own type
 * descriptors give their offsets (runtime.c).
 */
#pragma once

/* Minor versions. */
enum {
	GO_OLDEST = 19,
	GO_NEWEST = 26,
	GO_WITH_START_LINE = 20, /* in a function's record; also coverage counters in a module's */
	GO_WITH_WEAK_HANDLES = 23,
	GO_WITH_CLEANUPS = 24,
	GO_WITH_MASKS_ON_DEMAND = 24, /* before that, the flag meant something else */
	GO_WITH_SWISS_MAPS = 24,
	GO_WITH_CLEANUP_QUEUE = 25, /* and the kinds of specials are one higher */
	GO_WITH_TABLE_END = 26,     /* in a module's record */
	GO_WITH_CLEANUP_ARGUMENT = 26,
};

/* runtime/malloc.go, mheap.go, mbitmap.go and mgcmark_greenteagc.go */
enum {
	GO_PAGE_SHIFT = 13,
	GO_PAGE = 1 << GO_PAGE_SHIFT,
	GO_ARENA_SHIFT = 26,
	GO_ARENA = 1 << GO_ARENA_SHIFT,
	GO_ARENA_PAGES = GO_ARENA / GO_PAGE,
	GO_ARENA_WORDS = GO_ARENA / 8,
	GO_ARENA_INDEX_BASE = 1 << (47 - GO_ARENA_SHIFT), /* the index of address 0 */
	GO_ARENA_PAGE_BITMAPS = 3,                        /* after its spans; a fourth from 1.25 */

	GO_TINY_BLOCK = 16,
	GO_LARGEST_WITHOUT_HEADER = 512,
	GO_HEADER = 8,
	GO_LARGEST_SMALL = 32768,
	GO_INLINE_MARKS_SIZE = 128,
	GO_INLINE_MARKS = 64, /* where in those the marks start */

	GO_PERSISTENT_CHUNK = 256 << 10,
	GO_BITS_CHUNK = 64 << 10,
	GO_BITS_CHUNK_NEXT = 8,
	GO_BITS_LISTS = 4,
	GO_LEAST_SPAN_CAPACITY = 8192,
	GO_SWEEP_GENERATION_BEFORE_SPANS = 8, /* in mheap */
	GO_PROFILE_BUCKETS = 179999,          /* runtime/mprof.go */

	GO_SPAN_IN_USE = 1,
	GO_SPAN_MANUAL = 2,
	GO_SPAN_NO_POINTERS = 1, /* the low bit of its class */

	/* A span's sweep generation less the heap's. */
	GO_UNSWEPT = -2,
	GO_UNSWEPT_AND_CACHED = 1,
	GO_SWEPT_AND_CACHED = 3,

	GO_SPECIAL_FINALIZER = 1,
	GO_SPECIAL_WEAK_HANDLE = 2,
	GO_SPECIAL_CLEANUP = 6,
};

/* runtime/runtime2.go */
enum {
	GO_IDLE = 0,
	GO_RUNNABLE = 1,
	GO_IN_SYSTEM_CALL = 3,
	GO_WAITING = 4,
	GO_DEAD = 6,
	GO_PREEMPTED = 9,
	GO_LEAKED = 10,
	GO_DEAD_EXTRA = 11,
	GO_BEING_SCANNED = 0x1000,
	GO_SMALLEST_STACK = 2048,
};

/* internal/abi/type.go; before 1.21, runtime/type.go */
enum go_kind {
	GO_BOOL = 1,
	GO_INT,
	GO_INT64 = 6,
	GO_UINT,
	GO_UINT8,
	GO_UINTPTR = 12,
	GO_FLOAT32,
	GO_FLOAT64,
	GO_COMPLEX64,
	GO_COMPLEX128,
	GO_ARRAY,
	GO_CHAN,
	GO_FUNC,
	GO_INTERFACE,
	GO_MAP,
	GO_POINTER,
	GO_SLICE,
	GO_STRING,
	GO_STRUCT,
	GO_UNSAFE_POINTER,

	/* Our own, for what the runtime builds maps and channels from. */
	GO_MAP_HEADER,
	GO_ARRAY_POINTER,
	GO_BUCKETS_POINTER,
	GO_GROUPS_POINTER,
	GO_DIRECTORY_POINTER,
};

enum {
	DESCRIPTOR_SIZE = 0,
	DESCRIPTOR_POINTER_BYTES = 8,
	DESCRIPTOR_HASH = 16,
	DESCRIPTOR_FLAGS = 20,
	DESCRIPTOR_ALIGNMENT = 21,
	DESCRIPTOR_KIND = 23,
	DESCRIPTOR_MASK = 32,
	DESCRIPTOR_NAME = 40,
	DESCRIPTOR_END = 48,

	DESCRIPTOR_ELEMENT = 48,
	DESCRIPTOR_ARRAY_LENGTH = 64,
	DESCRIPTOR_MAP_KEY = 48,
	DESCRIPTOR_MAP_ELEMENT = 56,
	DESCRIPTOR_MAP_BUCKET = 64,
	DESCRIPTOR_FIELDS = 56,

	DESCRIPTOR_NAME_HAS_STAR = 1 << 1,
	DESCRIPTOR_MASK_ON_DEMAND = 1 << 4,
	DESCRIPTOR_KIND_BITS = 31,
	DESCRIPTOR_KIND_HAS_PROGRAM = 1 << 6, /* in place of a mask, before 1.24 */

	FIELD_NAME = 0,
	FIELD_TYPE = 8,
	FIELD_OFFSET = 16,
	FIELD_END = 24,

	ITAB_TYPE = 8,
	ITAB_END = 24,
};

/* runtime/map.go before 1.24, and internal/runtime/maps */
enum {
	MAP_SLOTS = 8,
	MAP_LARGEST_INLINE = 128,
	MAP_SIZE = 48,
	MAP_LOG_BEFORE_BUCKETS = 7, /* the distance from B to the pointer */
};

/* runtime/symtab.go. A module's record, in words; a slice takes three. */
enum {
	MODULE_HEADER = 0,
	MODULE_NAMES = 1,
	MODULE_UNITS = 4,
	MODULE_FILES = 7,
	MODULE_PC_VALUES = 10,
	MODULE_FUNCTIONS = 13,
	MODULE_INDEX = 16,
	MODULE_TEXT = 22,
	MODULE_DATA = 26,
	MODULE_BSS = 28,
	MODULE_PLAIN_BSS = 30,
	/* As in 1.19. */
	MODULE_TYPES = 35,
	MODULE_RODATA = 37,
	MODULE_FUNCTION_DATA = 38,
	MODULE_TYPE_LINKS = 42,
	MODULE_COVERAGE_WORDS = 2,
	MODULE_MOST_WORDS = 76,

	TABLE_NAMES_OFFSET = 32, /* in bytes, in the header */
	TABLE_HEADER_END = 72,
};

#define TABLE_MAGIC_1_18 0xfffffff0u
#define TABLE_MAGIC_1_20 0xfffffff1u

enum {
	FUNCTION_NAME = 4,
	FUNCTION_ARGUMENTS = 8,
	FUNCTION_FRAME_SIZES = 16,
	FUNCTION_FILES = 20,
	FUNCTION_LINES = 24,
	FUNCTION_TABLE_COUNT = 28,
	FUNCTION_UNIT = 32,
	FUNCTION_END = 40, /* as in 1.19 */
	FUNCTION_FLAGS_BEFORE_END = 3,
	FUNCTION_DATA_COUNT_BEFORE_END = 1,

	FUNCTION_IS_OUTERMOST = 1 << 0,
	FUNCTION_IS_ASSEMBLY = 1 << 2,

	INLINED_1_19_NAME = 12,
	INLINED_1_19_END = 20,
	INLINED_NAME = 4,
	INLINED_END = 16,
	INLINED_CALL_AFTER_NAME = 4,

	STACK_OBJECT_OFFSET = 0,
	STACK_OBJECT_SIZE = 4,
	STACK_OBJECT_POINTER_BYTES = 8,
	STACK_OBJECT_MASK = 12,
	STACK_OBJECT_END = 16,
};

enum go_pc_table {
	GO_STACK_MAP_INDEXES = 1,
	GO_INLINED_INDEXES = 2,
};

enum go_function_data {
	GO_ARGUMENT_MAPS = 0,
	GO_LOCAL_MAPS = 1,
	GO_STACK_OBJECTS = 2,
	GO_INLINED_CALLS = 3,
	GO_WRAPPED_FUNCTION = 7,
};

/* cmd/internal/dwarf/dwarf.go */
enum {
	DW_AT_GO_KIND = 0x2900,
	DW_AT_GO_KEY = 0x2901,
	DW_AT_GO_ELEMENT = 0x2902,
	DW_AT_GO_DESCRIPTOR = 0x2904,
};
