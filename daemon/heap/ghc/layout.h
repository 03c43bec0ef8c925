/*
 * What GHC 9.0 to 9.10 share on x86-64, in builds that are not profiled. Offsets are in bytes. The
 * headers are the runtime's, in rts/storage/. What differs is in versions.c.
 */
#pragma once

/* Block.h. A megablock starts with the descriptors of its blocks. */
enum {
	BLOCK_SHIFT = 12,
	BLOCK_SIZE = 1 << BLOCK_SHIFT,
	MEGABLOCK_SHIFT = 20,
	MEGABLOCK_SIZE = 1 << MEGABLOCK_SHIFT,
	DESCRIPTOR_SIZE = 64,
	FIRST_BLOCK = MEGABLOCK_SIZE / BLOCK_SIZE * DESCRIPTOR_SIZE,

	DESCRIPTOR_START = 0,
	DESCRIPTOR_FREE = 8, /* all ones in a group that is free */
	DESCRIPTOR_LINK = 16,
	DESCRIPTOR_GENERATION = 32,
	DESCRIPTOR_GENERATION_NUMBER = 40, /* 16 bits */
	DESCRIPTOR_FLAGS = 46,             /* 16 bits */
	DESCRIPTOR_BLOCKS = 48,            /* 32 bits; 0 after a group's first block */

	BLOCK_EVACUATED = 1,
	BLOCK_LARGE = 2,
	BLOCK_PINNED = 4,
	BLOCK_COMPACT = 512,
	BLOCK_NONMOVING = 1024,
};

/* GC.h: struct generation_. A lock lies in its middle, so the last fields count from its end. */
enum {
	GENERATION_NUMBER = 0, /* 32 bits */
	GENERATION_BLOCKS = 8,
	GENERATION_BLOCK_COUNT = 16,
	GENERATION_MAX_BLOCKS = 96,
	GENERATION_THREADS = 104,
	GENERATION_WEAKS = 112,
	GENERATION_TO = 120,
	GENERATION_OLD_BLOCKS_FROM_END = 80, /* where its blocks are while it is collected */
	GENERATION_OLD_BLOCK_COUNT_FROM_END = 72,
	GENERATION_OLD_THREADS_FROM_END = 16,
	MAX_GENERATION_SIZE = 384,
	MAX_GENERATIONS = 64,
};

/* InfoTables.h. An info pointer points at code, and the table lies below it. */
enum {
	INFO_SRT = -4, /* 32 bits, relative to the info pointer */
	INFO_TYPE = -8,
	INFO_LAYOUT = -16, /* a bitmap, its relative place, or two counts */
	INFO_POINTERS = -16,
	INFO_NON_POINTERS = -12,
	INFO_CONSTRUCTOR_NAME = -24, /* 32 bits, relative */
	INFO_ARGUMENT_PATTERN = -24,
	INFO_ARGUMENT_BITMAP = -32,

	/* In a bitmap, a set bit is a word that is no pointer. A small one starts with its size. */
	SMALL_BITMAP_SHIFT = 6,

	/* FunTypes.h. The later patterns stand for fixed bitmaps. */
	ARGUMENTS_SMALL_BITMAP = 0,
	ARGUMENTS_LARGE_BITMAP = 1,
	ARGUMENTS_BYTECODE = 2,
};

/* Closures.h and TSO.h. */
enum {
	POINTER_TAG = 7,
	PAYLOAD = 8,
	THUNK_PAYLOAD = 16,
	LEAST_CLOSURE_SIZE = 16,
	INDIRECTEE = 8,

	CAF_LINK = 16,
	CAF_SAVED_INFO = 24, /* of the thunk that it was */
	CAF_LIST_TAG = 3,    /* STATIC_FLAG_LIST of rts/sm/Storage.h */

	PAP_ARGUMENT_COUNT = 12, /* 32 bits */
	PAP_FUNCTION = 16,
	AP_ARGUMENT_COUNT = 20, /* 32 bits */
	AP_FUNCTION = 24,
	AP_STACK_WORDS = 16,
	AP_STACK_FUNCTION = 24,
	AP_STACK_FRAMES = 32,
	CONTINUATION_WORDS = 24,
	CONTINUATION_FRAMES = 32,

	ARRAY_LENGTH = 8,
	ARRAY_WORDS = 16, /* with the card table */
	ARRAY_ELEMENTS = 24,
	SMALL_ARRAY_ELEMENTS = 16,
	BYTE_ARRAY_BYTES = 16,

	BCO_POINTERS = 3,
	BCO_WORDS = 36, /* 32 bits */
	BCO_BITMAP = 40,

	STACK_WORDS = 8, /* 32 bits */
	STACK_TOP = 16,
	STACK_FRAMES = 24,
	RET_BCO_BYTECODE = 8,
	RET_FUN_FUNCTION = 16,

	MVAR_VALUE = 24,
	TVAR_VALUE = 8,

	WEAK_C_FINALIZERS = 8,
	WEAK_KEY = 16,
	WEAK_VALUE = 24,
	WEAK_FINALIZER = 32,
	WEAK_LINK = 40,

	TREC_CHUNK_PREVIOUS = 8,
	TREC_CHUNK_USED = 16,
	TREC_CHUNK_ENTRIES = 24,
	TREC_CHUNK_CAPACITY = 16,
	TREC_ENTRY_POINTERS = 3, /* and one more word if threaded */

	COMPACT_BLOCK_SELF = 0,
	COMPACT_BLOCK_OWNER = 8,
	COMPACT_BLOCK_NEXT = 16,

	TSO_LINK = 8,
	TSO_GLOBAL_LINK = 16,
	TSO_STACK = 24,
	TSO_WHAT_NEXT = 32, /* 16 bits */
	TSO_ID_AFTER_BLOCK_INFO = 8,

	CAPABILITY_CURRENT_TSO = 896, /* r.rCurrentTSO of rts/Capability.h */
};

/* rts/Constants.h. */
enum {
	THREAD_KILLED = 3,
	THREAD_COMPLETE = 4,

	NOT_BLOCKED = 0,
	BLOCKED_ON_MVAR = 1,
	BLOCKED_ON_BLACK_HOLE = 2,
	BLOCKED_ON_READ = 3,
	BLOCKED_ON_WRITE = 4,
	BLOCKED_ON_DELAY = 5,
	BLOCKED_ON_STM = 6,
	BLOCKED_ON_FOREIGN_CALL = 10,
	BLOCKED_ON_INTERRUPTIBLE_CALL = 11,
	BLOCKED_ON_THROW_TO = 12,
	BLOCKED_ON_MVAR_READ = 14,

	/* The collector replaces an Int or a Char in this range by a static one. */
	LEAST_STATIC_INT = -16,
	GREATEST_STATIC_VALUE = 255,
};

/* ClosureTypes.h, in order. */
/* clang-format off */
#define CLOSURE_TYPES(X) \
	X(INVALID_OBJECT) X(CONSTR) X(CONSTR_1_0) X(CONSTR_0_1) X(CONSTR_2_0) X(CONSTR_1_1) \
	X(CONSTR_0_2) X(CONSTR_NOCAF) X(FUN) X(FUN_1_0) X(FUN_0_1) X(FUN_2_0) X(FUN_1_1) \
	X(FUN_0_2) X(FUN_STATIC) X(THUNK) X(THUNK_1_0) X(THUNK_0_1) X(THUNK_2_0) X(THUNK_1_1) \
	X(THUNK_0_2) X(THUNK_STATIC) X(THUNK_SELECTOR) X(BCO) X(AP) X(PAP) X(AP_STACK) X(IND) \
	X(IND_STATIC) X(RET_BCO) X(RET_SMALL) X(RET_BIG) X(RET_FUN) X(UPDATE_FRAME) \
	X(CATCH_FRAME) X(UNDERFLOW_FRAME) X(STOP_FRAME) X(BLOCKING_QUEUE) X(BLACKHOLE) \
	X(MVAR_CLEAN) X(MVAR_DIRTY) X(TVAR) X(ARR_WORDS) X(MUT_ARR_PTRS_CLEAN) \
	X(MUT_ARR_PTRS_DIRTY) X(MUT_ARR_PTRS_FROZEN_DIRTY) X(MUT_ARR_PTRS_FROZEN_CLEAN) \
	X(MUT_VAR_CLEAN) X(MUT_VAR_DIRTY) X(WEAK) X(PRIM) X(MUT_PRIM) X(TSO) X(STACK) \
	X(TREC_CHUNK) X(ATOMICALLY_FRAME) X(CATCH_RETRY_FRAME) X(CATCH_STM_FRAME) X(WHITEHOLE) \
	X(SMALL_MUT_ARR_PTRS_CLEAN) X(SMALL_MUT_ARR_PTRS_DIRTY) \
	X(SMALL_MUT_ARR_PTRS_FROZEN_DIRTY) X(SMALL_MUT_ARR_PTRS_FROZEN_CLEAN) X(COMPACT_NFDATA) \
	X(CONTINUATION)

enum closure_type {
#define AS_CONSTANT(name) TYPE_##name,
	CLOSURE_TYPES(AS_CONSTANT)
#undef AS_CONSTANT
	CLOSURE_TYPE_COUNT
};
/* clang-format on */
