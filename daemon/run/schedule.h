/* When a run's next sample, and its next try to reach a lost target, are due. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SCHEDULE_NEVER UINT64_MAX

/* Times are nanoseconds since the run began. Zeroed but for the interval, all is due at once. */
struct schedule {
	uint64_t interval_ns; /* 0: only the first sample */
	uint64_t sample_due, retry_due;
	uint64_t retry_delay_ns;
};

/* A periodic sample starts now. A late one does not make the next ones come sooner. */
void schedule_start_sample(struct schedule *schedule, uint64_t now);

/* A try has failed, or the target was just lost: the next waits twice as long, up to a limit. */
void schedule_back_off(struct schedule *schedule, uint64_t now, uint64_t longest_delay_ns);
