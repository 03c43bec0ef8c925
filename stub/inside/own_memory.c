#include "stub/inside/own_memory.h"

#include <stdatomic.h>

#include "stub/scratch.h"

/* From the linker. */
extern char __bss_start[] __attribute__((visibility("hidden")));
extern char _end[] __attribute__((visibility("hidden")));

static struct {
	_Atomic target_addr start, end; /* it counts once both are set */
} slots[32];

bool own_memory_add(const void *start, size_t size)
{
	for (size_t i = 0; i < COUNT_OF(slots); i++) {
		target_addr none = 0;
		if (atomic_compare_exchange_strong(&slots[i].start, &none, (uintptr_t)start)) {
			slots[i].end = (uintptr_t)start + size;
			return true;
		}
	}
	return false;
}

void own_memory_remove(const void *start)
{
	for (size_t i = 0; i < COUNT_OF(slots); i++)
		if (slots[i].start == (uintptr_t)start)
			slots[i].start = slots[i].end = 0;
}

static void insert_in_order(Wire__CaptureStart *start, struct range range)
{
	Wire__Range **ranges = start->stub_memory;
	size_t at = start->n_stub_memory++;
	for (; at && ranges[at - 1]->start > range.start; at--)
		*ranges[at] = *ranges[at - 1];
	ranges[at]->start = range.start;
	ranges[at]->end = range.end;
}

bool own_memory_describe(Wire__CaptureStart *start)
{
	start->stub_memory = scratch_messages(COUNT_OF(slots) + 1, &(Wire__Range)WIRE__RANGE__INIT,
					      sizeof(Wire__Range));
	if (!start->stub_memory)
		return false;
	insert_in_order(start, (struct range){(uintptr_t)__bss_start, (uintptr_t)_end});
	for (size_t i = 0; i < COUNT_OF(slots); i++)
		if (slots[i].end)
			insert_in_order(start, (struct range){slots[i].start, slots[i].end});
	return true;
}
