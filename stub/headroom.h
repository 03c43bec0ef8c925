/*
 * How much more memory the target can use, and how much we can, before the kernel kills or
 * throttles one of us.
 *
 * From a container, the limits above it, such as its pod's, are hidden. If our container has no
 * limit of its own, the pod may have no more memory than the target was given. What we use is then
 * counted against the target's limit.
 */
#pragma once

#include "stub/cgroup.h"

/* Where the limits are written. */
struct headroom_files {
	const char *proc;
	pid_t pid;
	struct cgroup target, own;
};

struct headroom {
	uint64_t bytes;  /* the least of the host's and each enclosing cgroup's */
	uint64_t limit;  /* the lowest cgroup limit; 0 if none is seen */
	bool is_unknown; /* none is seen, but one may be hidden */
};

/* `proc` is where procfs is mounted, and must outlive `files`. */
void headroom_locate(struct headroom_files *files, const char *proc, pid_t pid);

/* The target's, and the calling process's. */
struct headroom headroom_measure(const struct headroom_files *files);
struct headroom headroom_measure_own(const struct headroom_files *files);

/* What may still be committed under strict overcommit; otherwise UINT64_MAX. */
uint64_t headroom_to_commit(const struct headroom_files *files);

/* How often the OOM killer has struck in the cgroup or, failing that, on the host. */
uint64_t headroom_oom_kills(const struct headroom_files *files);

/*
 * Makes that process, and those that it starts, the OOM killer's first choice. It must not share
 * the target's memory, or the target would be marked too.
 */
void headroom_offer_as_victim(pid_t pid);

/* Whether the OOM killer is sure to take the calling process rather than the target. */
bool headroom_is_victim(const struct headroom_files *files);
