/* What the running kernel can do. */
#pragma once

#include "stub/common.h"

#define KERNEL_OLDEST "4.7"

/* Whether waitid() reports the stops of threads. Without that, a pause could not be ended. */
bool kernel_waits_for_threads(void);

/* For faults that no call reveals. A release that cannot be read counts as old. */
bool kernel_is_before(unsigned major, unsigned minor);
