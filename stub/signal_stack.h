/*
 * Tells whether a thread runs on its alternate signal stack. No request shows that stack, but the
 * frame of the handler that runs on it does.
 */
#pragma once

#include "stub/maps.h"

enum {
	USER_CODE_64 = 0x33,

	/* The flags of a signal's frame: <asm/ucontext.h>. */
	CONTEXT_HAS_XSTATE = 1,
	CONTEXT_HAS_SS = 2,
	CONTEXT_STRICT_SS = 4,
	CONTEXT_FLAGS = CONTEXT_HAS_XSTATE | CONTEXT_HAS_SS | CONTEXT_STRICT_SS,
};

/* `memory` is the target's /proc/PID/mem. True also if the stack cannot be read. */
bool signal_stack_may_hold(target_addr stack_pointer, const struct maps *maps, int memory);
