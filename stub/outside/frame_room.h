/*
 * Where the stub may put its signal frames in the target. Below a stack pointer will not do: on a
 * coroutine's stack, that is the next coroutine's data. And in most mappings even a page of zeros
 * may be in use.
 *
 * The exception is the stack that the kernel made for the main thread. It is handed out only by
 * moving a stack pointer down, and a function that has called another has a return address below
 * its variables. So nothing lives below both the stack pointer and the lowest byte that is not
 * zero. The frames go there, and are set to zero afterwards, so that the same room serves every
 * time.
 *
 * Only the process's first live thread may use the room. The stack cannot grow into the room
 * while that thread is away, and two stubs cannot hold that thread at once.
 */
#pragma once

#include "stub/maps.h"

struct frame_room {
	struct range range; /* all zeros, and aligned to pages */
	struct range stack; /* the main stack, and the gap that it may grow into */
};

/* `maps` must be current. The stack is grown if need be. False if no room is proven free. */
MUST_CHECK bool frame_room_find(struct frame_room *room, const struct maps *maps, int memory,
				target_addr stack_pointer, size_t size);

/* Whether the main stack is still as `maps` has it. This is quicker than reading them again. */
bool frame_room_is_current(const struct maps *maps, pid_t tid);

void frame_room_clear(const struct frame_room *room, int memory);
