/* Instructions that the target already has, so that no code is ever written into it. */
#pragma once

#include "stub/maps.h"

struct gadgets {
	target_addr system_call; /* syscall; ret */
	target_addr signal_return;
};

/* Searches the target's code, unless what `gadgets` holds is still there. */
MUST_CHECK bool gadgets_find(struct gadgets *gadgets, int memory, const struct maps *maps);

MUST_CHECK bool gadgets_are_there(const struct gadgets *gadgets, int memory);
