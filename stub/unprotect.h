/*
 * A fork leaves each page write-protected, also once the child is gone. A busy program pays for
 * that a fault at a time, and a copying collector for its whole heap in one stop. Taken in bulk the
 * faults cost several times less, so the stub takes them, while the target runs. No byte changes.
 */
#pragma once

#include "stub/pages.h"

struct fault_count {
	uint64_t faults, when;
};

struct fault_count unprotect_count_faults(pid_t pid);

/* Once the child has ended. `tid` is a thread of the target, and `before` is from its resuming. */
void unprotect_heaps(pid_t tid, struct view target, const Wire__Plan *plan,
		     struct fault_count before);
