/* A seccomp filter may kill the target for a system call that a stub has it make. */
#pragma once

#include "stub/common.h"

bool seccomp_is_on(pid_t tid);
/* Whether it is in the mode that has no filter, and allows hardly any call. */
bool seccomp_is_strict(pid_t tid);

/*
 * Whether both have only the filters that their container gives every process: as many of them, in
 * the same cgroups and mount namespace.
 */
bool seccomp_is_shared(pid_t tid, pid_t other);
