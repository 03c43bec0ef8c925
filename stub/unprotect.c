#include "stub/unprotect.h"

#include "stub/pagemap.h"
#include "stub/proc.h"
#include "stub/side.h"

/*
 * The target's own mmap() waits for a step, which takes a few hundred microseconds. And if it forks
 * in the middle of one, the rest of that is copied.
 */
#define STEP MIB

/* Once a collection has begun it is too late, and its end may free pages lazily. */
static bool is_idle(struct view target, const Wire__Moment *moment)
{
	uint64_t busy;
	return proc_read_memory(target.memory, moment->busy_word, &busy, sizeof(busy)) && !busy;
}

/* A write fault on any other page would take memory: for a copy, or to read it from swap. */
static bool unprotect_unshared(void *tid, struct extent pages, enum page_state state)
{
	return state != PAGE_UNSHARED || side_unprotect(*(pid_t *)tid, pages);
}

void unprotect_heap(pid_t tid, struct view target, const Wire__Plan *plan)
{
	const Wire__Moment *moment = plan ? plan->moment : NULL;
	struct maps maps;
	if (!moment || !moment->heap_address || !is_idle(target, moment) ||
	    !maps_read(tid, true, &maps))
		return;
	const struct area *heap = maps_find(&maps, moment->heap_address);
	/* A write fault takes back MADV_FREE, and nothing tells which pages have had that. */
	if (!heap || !heap->writable || !maps_is_anonymous(heap) || heap->details.lazily_freed ||
	    heap->details.has_userfault)
		return;
	struct pagemap_visitor visitor = {unprotect_unshared, &tid, UINT64_MAX,
					  .tells_unshared = true};
	for (remote_addr at = heap->extent.start; at < heap->extent.end; at += STEP)
		if (!side_attend() || side_target_is_leaving() || !is_idle(target, moment) ||
		    !pagemap_walk(target.pagemap,
				  (struct extent){at, MIN(at + STEP, heap->extent.end)}, visitor))
			return;
}
