/*
 * Finds the folder of a process's memory cgroup, in version 1 or 2.
 *
 * A container's mounts show only its own part of the tree. So both our mounts and the target's are
 * tried, and one that reaches up to the real root is preferred.
 */
#pragma once

#include "stub/common.h"

enum {
	CGROUP_PATH_SIZE = 1024
};

struct cgroup {
	char folder[CGROUP_PATH_SIZE]; /* empty if no mount shows it */
	size_t mount_length;           /* of the part of that which is the mount point */
	bool is_version_1;
	bool is_partly_hidden; /* it has ancestors that no mount shows, or is not shown itself */
};

/* `proc` is where procfs is mounted. `member` may be the target itself. */
void cgroup_find(struct cgroup *cgroup, const char *proc, pid_t member, pid_t target);

/* Whether both were found in one mount, and so have all their visible ancestors in it. */
bool cgroup_same_mount(const struct cgroup *one, const struct cgroup *other);
