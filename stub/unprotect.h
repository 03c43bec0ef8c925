/*
 * A fork leaves each page write-protected, also once the child is gone. Most programs pay for that
 * a fault at a time, but a copying collector pays for its whole heap in one stop, which doubles.
 * So the stub takes those faults itself, while the target runs. No byte changes.
 */
#pragma once

#include "stub/pages.h"

/* Once the child has ended, for the heap that the plan names. `tid` is a thread of the target. */
void unprotect_heap(pid_t tid, struct view target, const Wire__Plan *plan);
