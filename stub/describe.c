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

/* Mappings may have been split or joined since the survey, so each part gives its share. */
static void add_surveyed(const struct maps *survey, size_t *next, Wire__Mapping *message)
{
	const struct area *areas = survey->areas.items;
	while (*next < survey->areas.count && areas[*next].range.end <= message->start)
		++*next;
	double resident = 0, proportional = 0, swapped = 0;
	for (size_t i = *next; i < survey->areas.count && areas[i].range.start < message->end;
	     i++) {
		uint64_t common = MIN(areas[i].range.end, message->end) -
				  MAX(areas[i].range.start, message->start);
		double share = (double)common / (double)range_size(areas[i].range);
		resident += share * (double)areas[i].details.resident;
		proportional += share * (double)areas[i].details.proportional;
		swapped += share * (double)areas[i].details.swapped;
	}
	/* Pages that have come since are the process's own. */
	double now = (double)message->resident;
	message->pss = (uint64_t)(now >= resident ? proportional + now - resident
						  : proportional * now / resident);
	message->swapped = (uint64_t)swapped;
}

bool describe_mappings(const struct pages *pages, Wire__CaptureStart *start)
{
	start->n_mappings = pages->regions.count;
	start->mappings = scratch_messages(start->n_mappings, &(Wire__Mapping)WIRE__MAPPING__INIT,
					   sizeof(Wire__Mapping));
	if (!start->mappings)
		return false;
	for (size_t i = 0, surveyed = 0; i < start->n_mappings; i++) {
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
		add_surveyed(pages->survey, &surveyed, message);
		start->rss += message->resident;
	}
	start->expected_bytes = pages->bytes;
	return true;
}
