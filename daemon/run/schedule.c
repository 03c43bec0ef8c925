#include "run/schedule.h"

#include <glib.h>

#include "base/clock.h"

#define FIRST_DELAY_NS (100 * NS_PER_MS)

void schedule_start_sample(struct schedule *schedule, uint64_t now)
{
	if (!schedule->interval_ns) {
		schedule->sample_due = SCHEDULE_NEVER;
		return;
	}
	/* A timer's usual slack must not add up to a drift. */
	bool is_on_time = now - schedule->sample_due < schedule->interval_ns / 10;
	schedule->sample_due = (is_on_time ? schedule->sample_due : now) + schedule->interval_ns;
}

void schedule_back_off(struct schedule *schedule, uint64_t now, uint64_t longest_delay_ns)
{
	schedule->retry_delay_ns =
		CLAMP(2 * schedule->retry_delay_ns, FIRST_DELAY_NS, longest_delay_ns);
	schedule->retry_due = now + schedule->retry_delay_ns;
}
