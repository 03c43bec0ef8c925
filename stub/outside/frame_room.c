#include "stub/outside/frame_room.h"

#include <string.h>

#include "stub/proc.h"

/* Left alone above the frames. It covers the red zone. */
#define DISTANCE (16 * KIB)
/* Below the frames, for a signal's handler that runs there after the stub was killed. */
#define HANDLER_ROOM (16 * KIB)
/* The kernel keeps this much free below a stack. A nearer mapping is a piece of the stack. */
#define GUARD_GAP MIB

static const uint8_t zeros[PAGE_BYTES];

static const struct area *main_stack(const struct maps *maps)
{
	for (size_t i = maps->areas.count; i-- > 1;)
		if (strcmp(maps->areas.items[i].path, "[stack]") == 0)
			return &maps->areas.items[i];
	return NULL;
}

bool frame_room_is_current(const struct maps *maps, pid_t tid)
{
	char status[PROC_TEXT_SIZE];
	const struct area *stack = main_stack(maps);
	return stack && proc_read_status(tid, status) &&
	       proc_number(status, "VmStk:") * KIB == range_size(stack->range);
}

/* The first page that is not known to hold only zeros, or the end. */
static target_addr first_used_page(int memory, struct range pages)
{
	uint8_t bytes[PAGE_BYTES];
	while (pages.start < pages.end &&
	       proc_read_memory(memory, pages.start, bytes, sizeof(bytes)) &&
	       memcmp(bytes, zeros, sizeof(bytes)) == 0)
		pages.start += PAGE_BYTES;
	return pages.start;
}

bool frame_room_find(struct frame_room *room, const struct maps *maps, int memory,
		     target_addr stack_pointer, size_t size)
{
	const struct area *stack = main_stack(maps);
	if (!stack || !stack->writable || stack->details.not_forked || stack->details.wiped_on_fork)
		return false;
	const struct area *below = stack - 1;
	room->stack = (struct range){below->range.end, stack->range.end};

	uint64_t needed = HANDLER_ROOM + page_ceiling(size) + DISTANCE;
	target_addr bottom = stack->range.start;
	target_addr used = first_used_page(
		memory, (struct range){bottom, MIN(bottom + needed, stack->range.end)});
	if (range_has(room->stack, stack_pointer))
		used = MIN(used, page_floor(stack_pointer));
	if (used - room->stack.start < needed + GUARD_GAP)
		return false;
	room->range = (struct range){used - needed + HANDLER_ROOM, used - DISTANCE};
	/* Reading below a stack makes it grow. */
	uint8_t byte;
	return proc_read_memory(memory, used - needed, &byte, sizeof(byte));
}

void frame_room_clear(const struct frame_room *room, int memory)
{
	/* If this fails, the next frames only go further down. */
	for (target_addr page = room->range.start; page < room->range.end; page += PAGE_BYTES)
		(void)!pwrite(memory, zeros, sizeof(zeros), (off_t)page);
}
