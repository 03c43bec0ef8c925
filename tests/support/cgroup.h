/* A memory limit for processes that a test starts. */
#pragma once

/*
 * Makes a cgroup below the test's own, and returns the file to which a process writes its id to
 * join. Skips the test where it cannot. Version 2 has no room there, and is left to the unit tests.
 */
const char *cgroup_with_limit(long limit_mib);
