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

/* FILTER_LINE bytes, after which one more word can be read. */
struct line {
	const uint8_t *bytes;
	uint64_t candidates; /* a bit for each byte at which a pointer may start */
	target_addr address;
	uint32_t owner;
	uint32_t first_word; /* its place in the object, for edges.words */
};

struct filter {
	struct range span;
	uint8_t top_byte_min, top_byte_max;
	/* Narrows the lines' candidates, and keeps those lines that still have some, in order. */
	size_t (*sift)(const struct filter *filter, struct line *lines, size_t count);
};

/* With the fastest `sift` that this processor has. */
struct filter filter_for(struct range span);

size_t filter_sift_plain(const struct filter *filter, struct line *lines, size_t count);

/* With AVX2. */
bool filter_has_vectors(void);
size_t filter_sift_vectors(const struct filter *filter, struct line *lines, size_t count);
