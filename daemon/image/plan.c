#include "image/plan.h"

struct plan *plan_create(void)
{
	struct plan *plan = g_new0(struct plan, 1);
	plan->unsafe_code = ranges_create();
	plan->library_code = ranges_create();
	return plan;
}

void plan_destroy(struct plan *plan)
{
	g_array_unref(plan->unsafe_code);
	g_array_unref(plan->library_code);
	g_free(plan);
}
