/* Waiting on a word. It takes no lock, and works between the target and the stub's helper. */
#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "stub/clock.h"
#include "stub/common.h"

/* May return early. */
static inline void futex_wait(atomic_uint *word, unsigned seen, uint64_t deadline)
{
	struct timespec left = clock_until(deadline);
	syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, seen, deadline == UINT64_MAX ? NULL : &left);
}

static inline void futex_set(atomic_uint *word, unsigned value)
{
	*word = value;
	syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}
