#include "stub/unprotect.h"

#include "stub/pagemap.h"
#include "stub/proc.h"
#include "stub/side.h"

/* The target's own mmap() waits for a step, which takes a few hundred microseconds. */
#define STEP MIB

struct unprotection {
	pid_t tid;
	int memory;
	remote_addr busy_word;
};

/* Once a collection has begun it is too late, and its end may free pages lazily. */
static bool is_idle(const struct unprotection *unprotection)
{
	uint64_t busy;
	return proc_read_memory(unprotection->memory, unprotection->busy_word, &busy,
				sizeof(busy)) &&
	       !busy;
}

/* A write fault on any other page would take memory: for a copy, or to read it from swap. */
static bool unprotect_unshared(void *context, struct extent pages, enum page_state state)
{
	const struct unprotection *unprotection = context;
	for (remote_addr at = pages.start; state == PAGE_UNSHARED && at < pages.end; at += STEP)
		if (!side_attend() || !is_idle(unprotection) ||
		    !side_unprotect(unprotection->tid,
				    (struct extent){at, MIN(at + STEP, pages.end)}))
			return false;
	return true;
}

void unprotect_heap(pid_t tid, struct view target, const Wire__Plan *plan)
{
	const Wire__Moment *moment = plan ? plan->moment : NULL;
	struct maps maps;
	if (!moment || !moment->heap_address || !maps_read(tid, true, &maps))
		return;
	const struct area *heap = maps_find(&maps, moment->heap_address);
	/* A write fault takes back MADV_FREE, and nothing tells which pages have had that. */
	if (!heap || !heap->writable || !maps_is_anonymous(heap) || heap->details.lazily_freed ||
	    heap->details.has_userfault)
		return;
	struct unprotection unprotection = {tid, target.memory, moment->busy_word};
	(void)!pagemap_walk(target.pagemap, heap->extent,
			    (struct pagemap_visitor){.visit = unprotect_unshared,
						     .context = &unprotection,
						     .deadline = UINT64_MAX,
						     .tells_unshared = true});
}
