/* Counting bits on any x86-64 processor. Some, and some hypervisors' defaults, lack POPCNT. */
#pragma once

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
