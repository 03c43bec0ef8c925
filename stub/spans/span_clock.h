/*
 * CLOCK_MONOTONIC at half the price. Where the kernel itself keeps time by the processor's counter,
 * we read that, and the stub's thread keeps our scale in step with the kernel's.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
	SPAN_CLOCK_FRACTION_BITS = 32
};

struct span_clock_scale {
	uint64_t ticks, ns;  /* one moment */
	int64_t ns_per_tick; /* in fixed point */
};

/* NULL until the counter's rate is known, or for good. */
extern const struct span_clock_scale *_Atomic span_clock_scale
	__attribute__((visibility("hidden")));

uint64_t span_clock_ask_kernel(void);

/* For the stub's thread, now and then. */
void span_clock_adjust(void);

static inline uint64_t span_clock_convert(const struct span_clock_scale *scale, uint64_t ticks)
{
	__int128 passed = (__int128)(int64_t)(ticks - scale->ticks) * scale->ns_per_tick;
	return scale->ns + (uint64_t)(passed >> SPAN_CLOCK_FRACTION_BITS);
}

static inline uint64_t span_clock_now(void)
{
	const struct span_clock_scale *scale = span_clock_scale;
	return scale ? span_clock_convert(scale, __builtin_ia32_rdtsc()) : span_clock_ask_kernel();
}

/* Never negative, though the clock may be set back a little. */
static inline uint64_t span_clock_between(uint64_t begin_ns, uint64_t end_ns)
{
	return end_ns > begin_ns ? end_ns - begin_ns : 0;
}
