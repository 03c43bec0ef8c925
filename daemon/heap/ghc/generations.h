/* Finds the collector's array of generations without symbols, in an image or in the live target. */
#pragma once

#include "heap/ghc/layout.h"
#include "heap/ghc/runtime.h"
#include "image/plan.h"

struct generations {
	target_addr address;
	target_addr oldest_variable; /* where the runtime keeps the address of the last one */
	unsigned count, size;
	uint8_t bytes[MAX_GENERATIONS * MAX_GENERATION_SIZE];
};

bool generations_find(const struct runtime *runtime, const struct peeker *peeker,
		      struct generations *generations);

static inline target_addr generations_place(const struct generations *generations, unsigned number,
					    unsigned field)
{
	return generations->address + number * generations->size + field;
}

static inline uint64_t generations_word(const struct generations *generations, unsigned number,
					unsigned field)
{
	return load_u64(generations->bytes + number * generations->size + field);
}

/* The field that is not 0 while that generation is being collected. */
static inline unsigned generations_busy_field(const struct generations *generations)
{
	return generations->size - GENERATION_OLD_BLOCKS_FROM_END;
}
