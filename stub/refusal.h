/* Why a process cannot be traced, and what to do about it. */
#pragma once

#include "stub/failure.h"

/* Looks for every cause that shows without touching the process. */
MUST_CHECK bool refusal_check(pid_t pid, struct failure *failure);

/* Another stub is no obstacle, as stubs take turns. */
MUST_CHECK bool refusal_check_untraced(pid_t pid, pid_t tid, struct failure *failure);
bool refusal_is_stub(pid_t tracer);

/* Explains an error that the kernel gave for that thread. Returns false. */
bool refusal_explain(pid_t pid, pid_t tid, int error, struct failure *failure);

/* The value of kernel.yama.ptrace_scope; 0 without Yama. */
uint64_t refusal_yama_scope(void);
