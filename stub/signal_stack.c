#include "stub/signal_stack.h"

#include <signal.h>
#include <string.h>

#include "stub/proc.h"
#include "stub/scratch.h"

enum {
	/* How far above the stack pointer a handler's frame is looked for. */
	HANDLER_DEPTH = 65536,
	SAVED_REGISTERS = 18, /* before the segments, in struct sigcontext */
	USER_CODE_32 = 0x23,
};

bool signal_stack_may_hold(target_addr stack_pointer, const struct maps *maps, int memory)
{
	const struct area *area = maps_find(maps, stack_pointer);
	if (!area)
		return false;
	target_addr start = stack_pointer & -sizeof(uint64_t);
	size_t size = MIN(area->range.end - start, HANDLER_DEPTH);
	uint64_t *words = scratch_alloc(size);
	if (!words || !proc_read_memory(memory, start, words, size))
		return true;
	/* Above a small stack lies other data, so as much of a frame as is fixed must match. */
	struct {
		uint64_t flags, link;
		stack_t stack;
		uint64_t registers[SAVED_REGISTERS];
		uint16_t code_segment;
	} context;
	for (size_t i = 0; i * sizeof(*words) + sizeof(context) <= size; i++) {
		memcpy(&context, words + i, sizeof(context));
		if ((context.flags | CONTEXT_HAS_XSTATE) == CONTEXT_FLAGS && !context.link &&
		    (context.code_segment == USER_CODE_64 ||
		     context.code_segment == USER_CODE_32) &&
		    stack_pointer - (target_addr)context.stack.ss_sp < context.stack.ss_size)
			return true;
	}
	return false;
}
