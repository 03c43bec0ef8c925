#include "stub/describe.h"

#include <string.h>

#include "stub/proc.h"
#include "stub/side.h"

static bool describe_thread(pid_t pid, const struct paused_thread *thread, Wire__Thread *message)
{
	char name[PROC_NAME_SIZE];
	message->tid = (uint32_t)thread->tid;
	message->name = scratch_copy_text(proc_name(thread->tid, name));
	message->n_registers = sizeof(thread->cpu.registers) / sizeof(uint64_t);
	message->registers = (uint64_t *)&thread->cpu.registers;
	/* By name, since the outside stub may meet the inside one's thread too. */
	message->is_stub = thread->tid != pid && strcmp(name, SIDE_THREAD_NAME) == 0;
	if (!message->is_stub)
		message->vector_registers =
			(ProtobufCBinaryData){thread->cpu.vectors_size, thread->cpu.vectors};
	message->in_unsafe_code = thread->whereabouts != OUTSIDE_ALLOCATOR;
	return message->name != NULL;
}

bool describe_threads(const struct pause *pause, Wire__CaptureStart *start)
{
	const struct paused_thread *own = side_own_thread();
	start->n_threads = pause->threads.count + (own ? 1 : 0);
	start->threads = scratch_messages(start->n_threads, &(Wire__Thread)WIRE__THREAD__INIT,
					  sizeof(Wire__Thread));
	if (!start->threads)
		return false;
	Wire__Thread **message = start->threads;
	FOR_EACH (thread, &pause->threads)
		if (!describe_thread(pause->pid, thread, *message++))
			return false;
	return !own || describe_thread(pause->pid, own, *message);
}

bool describe_mappings(const struct pages *pages, Wire__CaptureStart *start)
{
	start->n_mappings = pages->regions.count;
	start->mappings = scratch_messages(start->n_mappings, &(Wire__Mapping)WIRE__MAPPING__INIT,
					   sizeof(Wire__Mapping));
	if (!start->mappings)
		return false;
	for (size_t i = 0; i < start->n_mappings; i++) {
		const struct region *region = &pages->regions.items[i];
		Wire__Mapping *message = start->mappings[i];
		message->start = region->area.range.start;
		message->end = region->area.range.end;
		message->file_offset = region->area.file_offset;
		message->path = region->area.path;
		message->readable = region->area.readable;
		message->writable = region->area.writable;
		message->executable = region->area.executable;
		message->shared = region->area.shared;
		message->resident = MIN(region->resident, range_size(region->area.range));
		message->contents = region->contents;
		start->rss += message->resident;
	}
	start->expected_bytes = pages->bytes;
	return true;
}
