/*
 * The image of a program of GHC 9.6, made by hand from the runtime's headers, for unit tests. It
 * has no threads. Its roots are its stable pointers.
 */
#pragma once

#include "census/analysis.h"
#include "tests/support/testing.h"

/* Closure types, by ClosureTypes.h. */
enum {
	TOY_CONSTR = 1,
	TOY_FUN = 8,
	TOY_THUNK = 15,
	TOY_BCO = 23,
	TOY_AP = 24,
	TOY_PAP = 25,
	TOY_AP_STACK = 26,
	TOY_IND = 27,
	TOY_RET_BCO = 29,
	TOY_RET_SMALL = 30,
	TOY_RET_FUN = 32,
	TOY_BLACKHOLE = 38,
	TOY_ARR_WORDS = 42,
	TOY_MUT_ARR_PTRS = 43,
	TOY_WEAK = 49,
	TOY_TSO = 52,
	TOY_STACK = 53,
	TOY_CONTINUATION = 64,
};

#define TOY_WORDS(...)                                                                             \
	(const uint64_t[]){__VA_ARGS__}, G_N_ELEMENTS(((const uint64_t[]){__VA_ARGS__}))

struct toy_haskell;

struct toy_haskell *toy_haskell_create(unsigned megablocks);
void toy_haskell_destroy(struct toy_haskell *toy);
DEFINE_CLEANUP(toy_haskell)

/* Returns an info pointer. A constructor has a name, and a function takes one pointer. */
target_addr toy_haskell_table(struct toy_haskell *toy, unsigned type, uint64_t layout,
			      const char *name);

static inline uint64_t toy_haskell_layout(uint32_t pointers, uint32_t others)
{
	return pointers | (uint64_t)others << 32;
}

/* A static closure, "ghc-prim:GHC.Types:[]". */
target_addr toy_haskell_nil(void);

/* Where the next closure goes, if it fits in the megablock. */
target_addr toy_haskell_next(const struct toy_haskell *toy);
target_addr toy_haskell_allocate(struct toy_haskell *toy, const uint64_t *words, size_t count);
void toy_haskell_add_root(struct toy_haskell *toy, uint64_t pointer);

/* Overwrites two fields of its descriptor. With 0, the generation is a true one. */
void toy_haskell_flag_last_group(struct toy_haskell *toy, uint16_t flags, uint64_t generation);

/* All that can be changed of a toy of one megablock, as one run of bytes. */
GByteArray *toy_haskell_save(const struct toy_haskell *toy);
void toy_haskell_restore(struct toy_haskell *toy, const uint8_t *bytes, size_t size);

/* The toy must outlive the analysis's use. */
void toy_haskell_analyse(struct toy_haskell *toy, struct analysis *analysis);
