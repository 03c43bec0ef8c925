/* The mappings of a process, from /proc/PID/maps or smaps. */
#pragma once

#include "stub/scratch.h"

/* What only smaps tells. Sizes are in bytes. */
struct area_details {
	bool known;
	uint64_t resident, proportional, anonymous, huge, swapped, lazily_freed;
	bool not_forked;    /* MADV_DONTFORK */
	bool wiped_on_fork; /* MADV_WIPEONFORK */
	bool is_device;     /* reading it may act on hardware */
	bool has_userfault; /* a thread of the target may serve its faults, and its forks */
};

struct area {
	struct range range;
	uint64_t file_offset, device, inode;
	char *path;
	bool readable, writable, executable, shared;
	struct area_details details;
};

/* In address order, without overlaps, in scratch memory. */
struct maps {
	LIST(struct area) areas;
};

/* Details make the kernel visit every page. False, with errno, if there are no mappings to read. */
MUST_CHECK bool maps_read(pid_t pid, bool with_details, struct maps *maps);

const struct area *maps_find(const struct maps *maps, target_addr address);

/* Private, and zero where it was never touched. */
bool maps_is_anonymous(const struct area *area);
