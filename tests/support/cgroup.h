/*
 * Memory limits for processes that a test starts, in version 1 or 2. A cgroup is named by its
 * folder, and is removed when the test ends. Without the rights to make one, the test is skipped.
 */
#pragma once

#include <stdbool.h>

bool cgroup_is_version_1(void);

/* `parent` may be NULL, and the limit 0 for none. */
const char *cgroup_create(const char *parent, long limit_mib);

void cgroup_set(const char *cgroup, const char *file, long value);

/* The file to which a process writes its id to join. */
const char *cgroup_members(const char *cgroup);

/* The same, of a new cgroup. */
const char *cgroup_with_limit(long limit_mib);

/* A command line that runs `command` in the cgroup. */
const char *const *cgroup_command(const char *cgroup, const char *const *command);

/* The same as in a container: the cgroup is the top of all that the command sees. */
const char *const *cgroup_contained_command(const char *cgroup, const char *const *command);
