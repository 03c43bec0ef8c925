#include "stub/guard.h"

#include <signal.h>

#include "stub/clock.h"

/* A target can hardly dirty its pages faster than this many bytes per nanosecond. */
#define FASTEST_GROWTH 8
#define SHORTEST_INTERVAL (500 * MICROSECONDS)
#define LONGEST_INTERVAL (20 * MILLISECONDS)

bool guard_allows(struct guard *guard)
{
	if (guard->child <= 0 || guard->has_struck || clock_now() < guard->next_look)
		return !guard->has_struck;
	uint64_t headroom = headroom_measure(guard->limits).bytes;
	if (headroom < GUARD_LEAST_HEADROOM) {
		kill(guard->child, SIGKILL);
		guard->has_struck = true;
	}
	guard->interval = MIN(MAX(headroom / FASTEST_GROWTH, SHORTEST_INTERVAL), LONGEST_INTERVAL);
	guard->next_look = clock_now() + guard->interval;
	return !guard->has_struck;
}

bool guard_explain(struct failure *failure)
{
	return failure_set(
		failure, FAILURE_SKIPPED,
		"memory ran low while the image was read, so it was given up; raise the target's memory limit, or free some");
}
