/* The call stack of a span or task, as a note. */
#pragma once

#include "stub/spans/thread_buffers.h"

/* The frames from `caller`, a return address, outwards. */
void call_stack_note(struct thread_buffer *buffer, uint64_t id, const void *caller);
