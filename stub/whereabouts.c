#include "stub/whereabouts.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>

#include "stub/proc.h"

enum {
	/* More than the frames of any function that an allocator calls. */
	SEARCHED_STACK_WORDS = 32,
	ARENA_ALIGNMENT = 8 << 20, /* on huge pages; it is 64 MiB otherwise */
};

static bool ranges_hold(Wire__Range *const *ranges, size_t count, target_addr address)
{
	for (size_t i = 0; i < count; i++)
		if (address >= ranges[i]->start && address < ranges[i]->end)
			return true;
	return false;
}

static bool is_unsafe(const Wire__Plan *plan, target_addr address)
{
	return ranges_hold(plan->unsafe_code, plan->n_unsafe_code, address);
}

/* The kernel's code for reading the clock is no module, so no plan names it. */
static bool is_in_library(const Wire__Plan *plan, const struct maps *maps, target_addr address)
{
	if (ranges_hold(plan->library_code, plan->n_library_code, address))
		return true;
	const struct area *area = maps_find(maps, address);
	return area && strcmp(area->path, "[vdso]") == 0;
}

/* Locks use the plain futex operations. Idle threads, on condition variables, use others. */
static bool is_futex_call(const struct cpu_state *cpu, int operation)
{
	return cpu_system_call(cpu) == SYS_futex &&
	       ((int)cpu_call_argument(cpu, 1) & FUTEX_CMD_MASK) == operation;
}

/*
 * An allocator has updated its records before it unmaps a large block, and a thread that only maps
 * and unmaps those hardly ever stops anywhere else. But glibc unmaps an arena's heap, or the
 * margins of a new one, in the middle of its work. Those are told by their alignment.
 */
static bool unmaps_part_of_arena(const struct cpu_state *cpu)
{
	target_addr start = cpu_call_argument(cpu, 0), end = start + cpu_call_argument(cpu, 1);
	return start % ARENA_ALIGNMENT == 0 || end % ARENA_ALIGNMENT == 0;
}

/* Most threads stop in a system call, and this spares the search for them. */
static bool may_work_for_allocator(const struct cpu_state *cpu)
{
	switch (cpu_system_call(cpu)) {
	case SYS_munmap:
		return unmaps_part_of_arena(cpu);
	case SYS_brk:
	case SYS_clock_gettime:
	case SYS_clone:
	case SYS_madvise:
	case SYS_mmap:
	case SYS_mprotect:
	case SYS_mremap:
	case SYS_sched_yield:
		return true;
	default:
		return cpu_system_call(cpu) < 0 || is_futex_call(cpu, FUTEX_WAIT) ||
		       is_futex_call(cpu, FUTEX_WAKE);
	}
}

static bool returns_to_allocator(const Wire__Plan *plan, const struct maps *maps, int memory,
				 const struct cpu_state *cpu)
{
	target_addr words[SEARCHED_STACK_WORDS];
	ssize_t size = pread(memory, words, sizeof(words), (off_t)cpu->registers.rsp);
	for (ssize_t i = 0; i < size / (ssize_t)sizeof(words[0]); i++) {
		const struct area *area = maps_find(maps, words[i]);
		if (!area || !area->executable)
			continue;
		if (is_unsafe(plan, words[i]))
			return true;
		if (!is_in_library(plan, maps, words[i]))
			return false;
	}
	return false;
}

enum whereabouts whereabouts_find(const Wire__Plan *plan, const struct maps *maps, int memory,
				  const struct cpu_state *cpu)
{
	if (!plan)
		return OUTSIDE_ALLOCATOR;
	if (is_unsafe(plan, cpu_program_counter(cpu)))
		return INSIDE_ALLOCATOR;
	return is_in_library(plan, maps, cpu_program_counter(cpu)) && may_work_for_allocator(cpu) &&
			       returns_to_allocator(plan, maps, memory, cpu)
		       ? CALLED_BY_ALLOCATOR
		       : OUTSIDE_ALLOCATOR;
}

bool whereabouts_is_locked_out(int memory, const struct cpu_state *cpu)
{
	uint32_t word;
	return is_futex_call(cpu, FUTEX_WAIT) && cpu_was_waiting(cpu) &&
	       proc_read_memory(memory, cpu_call_argument(cpu, 0), &word, sizeof(word)) &&
	       word == (uint32_t)cpu_call_argument(cpu, 2);
}
