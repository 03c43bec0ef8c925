#include "stub/unprotect.h"

#include <string.h>

#include "stub/clock.h"
#include "stub/pagemap.h"
#include "stub/proc.h"
#include "stub/side.h"

/*
 * The target's own mmap() waits for a step, which takes a few hundred microseconds. And if it forks
 * in the middle of one, the rest of that is copied.
 */
#define STEP MIB

/* It pays if the target would write to this share of its pages within the horizon. */
#define HORIZON (10 * SECONDS)
enum {
	BUSY_SHARE = 4,
	FEW_FAULTS = 32, /* as the pause itself may cause */
};

struct fault_count unprotect_count_faults(pid_t pid)
{
	return (struct fault_count){proc_stat_field(pid, PROC_STAT_MINOR_FAULTS), clock_now()};
}

/* How many bytes the target will have written to by the horizon, at the rate since then. */
static uint64_t expect_writes(pid_t tid, struct fault_count before)
{
	struct fault_count now = unprotect_count_faults(tid);
	if (now.faults < before.faults + FEW_FAULTS)
		return 0;
	return (now.faults - before.faults) * HORIZON / (now.when - before.when + 1) * PAGE_BYTES;
}

/* Once a collection has begun it is too late, and its end may free pages lazily. */
static bool is_idle(struct view target, const Wire__Moment *moment)
{
	uint64_t busy;
	return !moment ||
	       (proc_read_memory(target.memory, moment->busy_word, &busy, sizeof(busy)) && !busy);
}

/* A write fault on any other page would take memory: for a copy, or to read it from swap. */
static bool unprotect_unshared(void *tid, struct range pages, enum page_state state)
{
	return state != PAGE_UNSHARED || side_unprotect(*(pid_t *)tid, pages);
}

static void unprotect_area(pid_t tid, struct view target, const struct area *area,
			   const Wire__Moment *moment)
{
	/* A write fault takes back MADV_FREE, and nothing tells which pages have had that. */
	if (!area->writable || !maps_is_anonymous(area) || area->details.lazily_freed ||
	    area->details.has_userfault)
		return;
	struct pagemap_visitor visitor = {unprotect_unshared, &tid, UINT64_MAX,
					  .tells_unshared = true};
	for (target_addr at = area->range.start; at < area->range.end; at += STEP)
		if (!side_attend() || side_target_is_leaving() || !is_idle(target, moment) ||
		    !pagemap_walk(target.pagemap,
				  (struct range){at, MIN(at + STEP, area->range.end)}, visitor))
			return;
}

/*
 * Only a collector's heap and that of brk() keep their addresses. Any other mapping could be
 * replaced at any moment by a file's, which a write fault would mark as changed.
 */
void unprotect_heaps(pid_t tid, struct view target, const Wire__Plan *plan,
		     struct fault_count before)
{
	const Wire__Moment *moment = plan ? plan->moment : NULL;
	bool has_collector = moment && moment->heap_address && is_idle(target, moment);
	bool is_busy = expect_writes(tid, before) > proc_sizes(tid).resident / BUSY_SHARE;
	struct maps maps;
	if ((!has_collector && !is_busy) || !maps_read(tid, true, &maps))
		return;
	FOR_EACH (area, &maps.areas)
		if (has_collector && range_has(area->range, moment->heap_address))
			unprotect_area(tid, target, area, moment);
		else if (is_busy && strcmp(area->path, "[heap]") == 0)
			unprotect_area(tid, target, area, NULL);
}
