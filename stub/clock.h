/* Time, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECONDS UINT64_C(1000)
#define MILLISECONDS (1000 * MICROSECONDS)
#define SECONDS (1000 * MILLISECONDS)

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SECONDS + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec clock_timespec(uint64_t ns)
{
	return (struct timespec){(time_t)(ns / SECONDS), (long)(ns % SECONDS)};
}

/* How long it is until the deadline; zero once that has passed. */
static inline struct timespec clock_until(uint64_t deadline)
{
	uint64_t now = clock_now();
	return clock_timespec(deadline > now ? deadline - now : 0);
}

static inline void clock_sleep(uint64_t ns)
{
	struct timespec time = clock_timespec(ns);
	nanosleep(&time, NULL);
}
