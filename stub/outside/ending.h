/* How a process ended that is not our child. */
#pragma once

#include "proto/frame.h"
#include "stub/headroom.h"

struct ending_watch {
	pid_t pid;
	int pidfd; /* readable once it has ended; -1 before Linux 5.3 */
	uint64_t start_ticks;
	struct headroom_files limits;
	uint64_t oom_kills;
};

void ending_watch(struct ending_watch *watch, pid_t pid);

/* While it lives, this also notes the OOM kills so far, which were of other processes. */
bool ending_has_come(struct ending_watch *watch);

Wire__Ending ending_describe(const struct ending_watch *watch);
