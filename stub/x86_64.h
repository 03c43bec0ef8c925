/* The registers of a stopped x86-64 thread. */
#pragma once

#include <errno.h>
#include <sys/user.h>

#include "stub/common.h"

#define CPU_ARCHITECTURE "x86_64"

/* What a system call returns inside the kernel when it is to be restarted: <linux/errno.h>. */
enum {
	ERESTARTSYS = 512,
	ERESTARTNOINTR = 513,
	ERESTARTNOHAND = 514,
	ERESTART_RESTARTBLOCK = 516,
};

struct cpu_state {
	struct user_regs_struct registers;
	uint8_t *vectors; /* the XSAVE area, in scratch memory */
	size_t vectors_size;
};

/* Call it before a pause: it asks the processor, which is slow in a virtual machine. */
void cpu_prepare(void);

/* The size of the XSAVE area with every feature. */
size_t cpu_full_vectors_size(void);

MUST_CHECK bool cpu_read_registers(pid_t tid, struct cpu_state *state);
MUST_CHECK bool cpu_write_registers(pid_t tid, const struct user_regs_struct *registers);
MUST_CHECK bool cpu_read_vectors(pid_t tid, struct cpu_state *state);

/* Enough of the calling thread's state to find its stack and its TLS. */
void cpu_describe_self(struct cpu_state *state);

/* If the stop made a wait with no timeout fail with EINTR, has the kernel restart it. */
void cpu_restart_endless_wait(pid_t tid, struct cpu_state *state);

static inline target_addr cpu_program_counter(const struct cpu_state *state)
{
	return state->registers.rip;
}

/* The number of the system call that the thread is in, or -1. */
static inline long cpu_system_call(const struct cpu_state *state)
{
	return (long)state->registers.orig_rax;
}

enum {
	CPU_CALL_ARGUMENTS = 6,
	CPU_CALL_SIZE = 2, /* of the instruction */
};

static inline uint64_t cpu_call_argument(const struct cpu_state *state, size_t index)
{
	const struct user_regs_struct *at = &state->registers;
	return (uint64_t[CPU_CALL_ARGUMENTS]){
		at->rdi, at->rsi, at->rdx, at->r10, at->r8, at->r9}[index];
}

/* Whether the stop cut a wait short. */
static inline bool cpu_was_waiting(const struct cpu_state *state)
{
	long error = -(long)state->registers.rax;
	return cpu_system_call(state) >= 0 &&
	       (error == EINTR || (error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK));
}

/*
 * Like clone() with no flags: a child that runs the function on that stack, and signals nobody as
 * it ends. From musl 1.2.5 on, the C library's takes a lock, and changes its own data in the child.
 */
pid_t cpu_fork_onto(void *stack_top, int (*function)(void *), void *argument);
