/*
 * What every part of a stub uses. The code in this folder also runs inside the target while its
 * threads are stopped with any lock held, so it calls nothing that allocates or locks.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>
#include <sys/types.h>
#include <unistd.h>

#include "stub/libc.h"

#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define PAGE_BYTES (4 * KIB)

/* An address in the target. */
typedef uint64_t target_addr;

struct range {
	target_addr start, end;
};

static inline uint64_t range_size(struct range range)
{
	return range.end - range.start;
}

static inline bool range_has(struct range range, target_addr address)
{
	return address >= range.start && address < range.end;
}

static inline uint64_t page_floor(uint64_t value)
{
	return value & ~(PAGE_BYTES - 1);
}

static inline uint64_t page_ceiling(uint64_t value)
{
	return page_floor(value + PAGE_BYTES - 1);
}

static inline void descriptor_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

#define AUTO_CLOSE __attribute__((cleanup(descriptor_close)))
