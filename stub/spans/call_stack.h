/* The call stack of a span or task, as a note. */
#pragma once

#include "stub/spans/lanes.h"

/* The frames from `caller`, a return address, outwards. */
void call_stack_note(struct lane *lane, uint64_t id, const void *caller);
