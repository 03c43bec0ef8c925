/* Addresses in the target. They are numbers here, and never pointers of ours. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t target_addr;

enum {
	TARGET_WORD = 8,
	TARGET_PAGE = 4096,
	TARGET_ADDRESS_BITS = 47,
};

#define TARGET_ADDRESS_END (UINT64_C(1) << TARGET_ADDRESS_BITS)

/* From start up to, and not including, end. */
struct range {
	target_addr start, end;
};

static inline struct range range_at(target_addr start, uint64_t size)
{
	return (struct range){start, start + size};
}

static inline uint64_t range_size(struct range range)
{
	return range.end - range.start;
}

static inline bool range_has(struct range range, target_addr address)
{
	return address - range.start < range.end - range.start;
}

/* Safe for any address and size, as both may come from a damaged heap. */
static inline bool range_holds(struct range range, target_addr address, uint64_t size)
{
	return address >= range.start && address <= range.end && size <= range.end - address;
}

/* What both cover; an empty range if nothing. */
static inline struct range range_common(struct range a, struct range b)
{
	target_addr start = a.start > b.start ? a.start : b.start;
	target_addr end = a.end < b.end ? a.end : b.end;
	return (struct range){start, end > start ? end : start};
}

static inline uint64_t align_down(uint64_t value, uint64_t power_of_two)
{
	return value & ~(power_of_two - 1);
}

static inline uint64_t align_up(uint64_t value, uint64_t power_of_two)
{
	return align_down(value + power_of_two - 1, power_of_two);
}

/* How many items ahead a loop prefetches, unless it has measured a better distance. */
#define PREFETCH_AHEAD 16

/*
 * Starts to load a line into the second-level cache. The first level has room for few misses at a
 * time, and some processors drop the prefetches that do not fit.
 */
#define PREFETCH(address) __builtin_prefetch(address, 0, 2)

/* For a function that only prefetches: GCC takes it for one with no effect, and drops its calls. */
#define PREFETCHER static inline __attribute__((always_inline)) void

/* Loads from bytes that are known to be there, at any alignment. */
static inline uint64_t load_u64(const void *bytes)
{
	uint64_t value;
	__builtin_memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline uint32_t load_u32(const void *bytes)
{
	uint32_t value;
	__builtin_memcpy(&value, bytes, sizeof(value));
	return value;
}
