/*
 * Finds the processes of a service, here or through --via, by having a stub list them. Nothing is
 * traced for this. A process of a tree stays one when its parent ends.
 */
#pragma once

#include "source/link/processes.h"
#include "source/target.h"

struct members;

/* Of that cgroup's folder, or for NULL of the tree below `first`. The options must outlive it. */
struct members *members_create(const char *cgroup, pid_t first,
			       const struct source_options *options);
void members_destroy(struct members *members);

/*
 * Those there are now, as struct process_stat, the oldest first and without our own.
 * ERROR_TARGET_GONE if the cgroup is.
 */
MUST_CHECK GArray *members_list(struct members *members, int cancel_fd, GError **error);
