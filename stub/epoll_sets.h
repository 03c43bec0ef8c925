/*
 * The pointers that only the kernel holds: the `data` of each event in the target's epoll sets,
 * which /proc/PID/fdinfo lists. Small sets are read in the pause, and so are exact. Large ones
 * would make it long, so they are read just before it and just after, and both readings are sent.
 */
#pragma once

#include "proto/frame.h"
#include "stub/scratch.h"

struct epoll_set {
	int descriptor;
	LIST(uint64_t) data; /* those that are large enough to be addresses */
	bool is_inexact;
};

struct epoll_sets {
	LIST(struct epoll_set) list;
	uint64_t cost; /* of the readings so far, counted in events */
	bool fit_in_pause;
};

/*
 * Call these in this order, with any live thread of the target. They return false only if memory
 * runs out. The first one looks at every descriptor, while the target runs.
 */
MUST_CHECK bool epoll_sets_find(struct epoll_sets *sets, pid_t tid);
MUST_CHECK bool epoll_sets_read_in_pause(struct epoll_sets *sets, pid_t tid);
MUST_CHECK bool epoll_sets_read_after_pause(struct epoll_sets *sets, pid_t tid);
MUST_CHECK bool epoll_sets_describe(const struct epoll_sets *sets, Wire__CaptureStart *start);
