/* A first, quick look at which bytes of a line of memory could start a pointer into the heap. */
#pragma once

#include "base/address.h"

enum {
	FILTER_LINE = 64,
	POINTER_BITS = 48,
	/*
	 * Unaligned pointers are told by this byte, which is far from zero in what mmap() returns
	 * and in a position-independent program's heap. Lower addresses look too much like numbers.
	 */
	FILTER_TOP_BYTE = 5,
};

#define POINTER_MASK ((UINT64_C(1) << POINTER_BITS) - 1)

struct filter {
	struct range span;
	uint8_t top_byte_min, top_byte_max;
	/* A bit for each of FILTER_LINE bytes. It reads up to a word past them. */
	uint64_t (*line)(const struct filter *filter, const uint8_t *bytes);
};

/* With the fastest `line` that this processor has. */
struct filter filter_for(struct range span);

uint64_t filter_line_plain(const struct filter *filter, const uint8_t *bytes);

/* In filter_x86_64.c. */
bool filter_has_vectors(void);
uint64_t filter_line_vectors(const struct filter *filter, const uint8_t *bytes);
