/* Where it is safe to stop the target: made by the heap readers, carried out by the stub. */
#pragma once

#include "base/cleanup.h"
#include "base/ranges.h"

struct plan {
	GArray *unsafe_code; /* ranges in which a thread may have the heap half changed */
};

struct plan *plan_create(void);
void plan_destroy(struct plan *plan);
DEFINE_CLEANUP(plan)
