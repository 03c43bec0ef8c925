/* The copy-on-write child, made by the target's own clone call. See side.h for most of it. */
#pragma once

#include "stub/common.h"

/* Has the target reap the children that killed stubs left behind, if there may be any. */
void child_sweep(pid_t pid, bool is_forced);
