/*
 * Restartable sequences, as in rseq(2). The kernel aborts one when it resumes a thread that was
 * stopped in it. But if the thread first makes a call for us, the kernel forgets the sequence, and
 * it would go on to commit stale data.
 */
#pragma once

#include "stub/pause.h"

/* If the thread is in a sequence, points its saved registers at the abort. False if unknown. */
MUST_CHECK bool rseq_abort(struct paused_thread *thread, int memory);

/*
 * Before Linux 5.13, only a thread in a system call is known to be outside a sequence. So there,
 * this lets the thread run until its next call. A pause of that thread must follow.
 */
void rseq_await_system_call(pid_t tid, uint64_t deadline);
