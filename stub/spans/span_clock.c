#include "stub/spans/span_clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "stub/clock.h"
#include "stub/common.h"

#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define SHORTEST_BASELINE (50 * MILLISECONDS)
/* A smaller error is worked off over a second, so that time never jumps. */
#define LARGEST_SLEW MILLISECONDS
/* The rate changes by more only across a suspend or a migration. */
#define LARGEST_RATE_CHANGE 0.001

enum {
	READINGS = 5
};

const struct span_clock_scale *_Atomic span_clock_scale;

/* A scale is overwritten only long after the last thread can have picked it up. */
static struct span_clock_scale scales[256];
static unsigned adjustments;
static struct span_clock_scale last;
static double last_rate;

uint64_t span_clock_ask_kernel(void)
{
	return clock_now();
}

static bool kernel_trusts_counter(void)
{
	char name[8] = "";
	AUTO_CLOSE int fd = open(CLOCK_SOURCE, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, name, sizeof(name) - 1) > 0 && strcmp(name, "tsc\n") == 0;
}

/* Of several readings, the one that was least disturbed. */
static struct span_clock_scale read_both(void)
{
	struct span_clock_scale best = {0};
	uint64_t least = UINT64_MAX;
	for (int i = 0; i < READINGS; i++) {
		uint64_t before = __builtin_ia32_rdtsc(), ns = clock_now();
		uint64_t took = __builtin_ia32_rdtsc() - before;
		if (took < least)
			best = (struct span_clock_scale){.ticks = before + took / 2, .ns = ns};
		least = MIN(least, took);
	}
	return best;
}

static void publish(struct span_clock_scale now, double rate)
{
	const struct span_clock_scale *old = span_clock_scale;
	int64_t error = old ? (int64_t)(now.ns - span_clock_convert(old, now.ticks)) : 0;
	if ((uint64_t)llabs(error) < LARGEST_SLEW) {
		now.ns -= (uint64_t)error;
		rate *= 1 + (double)error / SECONDS;
	}
	now.ns_per_tick = (int64_t)(rate * (double)(UINT64_C(1) << SPAN_CLOCK_FRACTION_BITS));
	struct span_clock_scale *next = &scales[adjustments++ % COUNT_OF(scales)];
	*next = now;
	span_clock_scale = next;
}

void span_clock_adjust(void)
{
	if (clock_now() - last.ns < SHORTEST_BASELINE)
		return;
	if (!kernel_trusts_counter()) {
		last.ns = clock_now();
		span_clock_scale = NULL;
		return;
	}
	struct span_clock_scale now = read_both();
	double rate =
		last.ticks ? (double)(now.ns - last.ns) / (double)(now.ticks - last.ticks) : 0;
	if (__builtin_fabs(rate - last_rate) < rate * LARGEST_RATE_CHANGE)
		publish(now, rate);
	else
		span_clock_scale = NULL;
	last = now;
	last_rate = rate;
}
