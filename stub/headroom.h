/* How much more memory a process can use before the OOM killer comes. */
#pragma once

#include "stub/common.h"

enum {
	HEADROOM_PATH_SIZE = 1024
};

/* Where a process's limits are written. */
struct headroom_files {
	char proc[HEADROOM_PATH_SIZE];
	char cgroup[HEADROOM_PATH_SIZE]; /* its memory cgroup's folder; empty if that is out of
					    sight */
	size_t mount_length;             /* of the part of that which is the mount point */
	bool is_version_1;
};

struct headroom {
	uint64_t bytes; /* the least of the host's and each enclosing cgroup's */
	uint64_t limit; /* the lowest cgroup limit; 0 for none */
};

/* `proc` is where procfs is mounted. */
void headroom_locate(struct headroom_files *files, const char *proc, pid_t pid);
struct headroom headroom_measure(const struct headroom_files *files);

/* What may still be committed under strict overcommit; otherwise UINT64_MAX. */
uint64_t headroom_to_commit(const struct headroom_files *files);

/* How often the OOM killer has struck in the cgroup or, failing that, on the host. */
uint64_t headroom_oom_kills(const struct headroom_files *files);
