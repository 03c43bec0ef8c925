/* Bitmaps, and counting bits on any x86-64 processor: some, and some hypervisors, lack POPCNT. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * The daemon is built for the plainest processor, for which the compiler's own count is a slow
 * call. This is in the innermost loops, so it uses the instruction where there is one.
 */
static inline int bits_count(uint64_t word)
{
	if (__builtin_expect(!__builtin_cpu_supports("popcnt"), 0))
		return __builtin_popcountll(word);
	/* Volatile, or the compiler could move it ahead of the check. */
	__asm__ volatile("popcnt %0, %0" : "+r"(word) : : "cc");
	return (int)word;
}

/* The bytes of a bitmap. */
static inline size_t bits_size(size_t count)
{
	return (count / 64 + 1) * sizeof(uint64_t);
}

/* Other threads may be setting bits. */
static inline bool bits_test(const uint64_t *bits, size_t index)
{
	return __atomic_load_n(&bits[index / 64], __ATOMIC_RELAXED) >> index % 64 & 1;
}

static inline void bits_set(uint64_t *bits, size_t index)
{
	bits[index / 64] |= UINT64_C(1) << index % 64;
}

static inline void bits_set_atomically(uint64_t *bits, size_t index)
{
	if (!bits_test(bits, index))
		__atomic_fetch_or(&bits[index / 64], UINT64_C(1) << index % 64, __ATOMIC_RELAXED);
}

static inline void bits_clear(uint64_t *bits, size_t index)
{
	bits[index / 64] &= ~(UINT64_C(1) << index % 64);
}

/* The first set bit from `index` on. If there is none below `end`, a number that is not either. */
static inline size_t bits_next(const uint64_t *bits, size_t index, size_t end)
{
	for (; index < end; index = (index | 63) + 1)
		if (bits[index / 64] >> index % 64)
			return index + __builtin_ctzll(bits[index / 64] >> index % 64);
	return end;
}

#define FOR_EACH_BIT(index, bits, first, end)                                                      \
	for (size_t index = bits_next(bits, first, end); (index) < (end);                          \
	     (index) = bits_next(bits, (index) + 1, end))
