#include "stub/outside/rseq.h"

#include <errno.h>
#include <linux/rseq.h>
#include <sys/ptrace.h>

#include "stub/kernel.h"
#include "stub/proc.h"

/* A request that older headers lack. */
#define GET_RSEQ_CONFIGURATION 0x420f

static bool was_request_refused;

bool rseq_abort(struct paused_thread *thread, int memory)
{
	struct {
		uint64_t address;
		uint32_t size, signature, flags, padding;
	} registered = {0};
	/* A sequence must not make system calls. */
	if (cpu_system_call(&thread->cpu) >= 0)
		return true;
	if (ptrace(GET_RSEQ_CONFIGURATION, thread->tid, sizeof(registered), &registered) < 0) {
		was_request_refused |= errno != ESRCH;
		return false;
	}
	target_addr current = 0;
	struct rseq_cs sequence = {0};
	if (registered.address &&
	    !proc_read_memory(memory, registered.address + offsetof(struct rseq, rseq_cs), &current,
			      sizeof(current)))
		return false;
	if (current && !proc_read_memory(memory, current, &sequence, sizeof(sequence)))
		return false;
	if (thread->cpu.registers.rip - sequence.start_ip < sequence.post_commit_offset)
		thread->cpu.registers.rip = sequence.abort_ip;
	return true;
}

void rseq_await_system_call(pid_t tid, uint64_t deadline)
{
	if (!was_request_refused && !kernel_is_before(5, 13))
		return;
	struct paused_thread thread = {.tid = tid};
	cpu_prepare();
	if (!pause_one_thread(&thread, NULL, deadline) || cpu_system_call(&thread.cpu) >= 0)
		return;
	struct stop stop = thread.stop;
	do {
		tracer_continue(tid, PTRACE_SYSCALL, stop);
		stop = tracer_wait(tid, deadline);
	} while ((stop.kind == STOP_SIGNAL || stop.kind == STOP_INTERRUPT) &&
		 clock_now() < deadline);
	if (stop.kind != STOP_SYSTEM_CALL)
		tracer_release(tid, stop);
}
