#include "stub/x86_64.h"

#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <linux/io_uring.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "stub/scratch.h"

/* Intel's manual, volume 1, chapter 13. */
enum {
	XSAVE_LEAF = 0xd,
	XSAVE_LEGACY_SIZE = 512,
	XSAVE_LEAST_SIZE = 576,
	XSAVE_FIRST_EXTENSION = 2,
	XSAVE_TILE_DATA = 18,
};

/* Of the XSAVE area. The usual size leaves out the features that a thread must ask for. */
static size_t full_size, usual_size;

void cpu_prepare(void)
{
	if (full_size)
		return;
	unsigned a = 0, b = 0, c = 0, d = 0;
	full_size = usual_size = XSAVE_LEGACY_SIZE;
	if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
		return;
	unsigned enabled;
	__asm__("xgetbv" : "=a"(enabled), "=d"(d) : "c"(0));
	full_size = usual_size = XSAVE_LEAST_SIZE;
	for (unsigned feature = XSAVE_FIRST_EXTENSION; feature < 32; feature++) {
		unsigned size, offset;
		if (!(enabled >> feature & 1))
			continue;
		__cpuid_count(XSAVE_LEAF, feature, size, offset, c, d);
		full_size = MAX(full_size, offset + size);
		if (feature != XSAVE_TILE_DATA)
			usual_size = MAX(usual_size, offset + size);
	}
}

size_t cpu_full_vectors_size(void)
{
	return full_size;
}

bool cpu_read_registers(pid_t tid, struct cpu_state *state)
{
	return ptrace(PTRACE_GETREGS, tid, 0, &state->registers) == 0;
}

bool cpu_write_registers(pid_t tid, const struct user_regs_struct *registers)
{
	return ptrace(PTRACE_SETREGS, tid, 0, registers) == 0;
}

bool cpu_read_vectors(pid_t tid, struct cpu_state *state)
{
	struct iovec area = {scratch_alloc(full_size), full_size};
	long set = full_size > XSAVE_LEGACY_SIZE ? NT_X86_XSTATE : NT_PRFPREG;
	if (!area.iov_base || ptrace(PTRACE_GETREGSET, tid, set, &area) < 0)
		return false;
	state->vectors = area.iov_base;
	uint64_t in_use = 0;
	if (set == NT_X86_XSTATE)
		memcpy(&in_use, state->vectors + XSAVE_LEGACY_SIZE, sizeof(in_use));
	state->vectors_size = in_use >> XSAVE_TILE_DATA & 1 ? full_size : usual_size;
	return true;
}

void cpu_describe_self(struct cpu_state *state)
{
	*state = (struct cpu_state){.registers.orig_rax = (unsigned long long)-1};
	state->registers.rsp = (uintptr_t)__builtin_frame_address(0);
	state->registers.fs_base = (uintptr_t)__builtin_thread_pointer();
}

/* A wait with a timeout would start that anew at each pause, and might never time out. */
static bool is_endless_wait(const struct user_regs_struct *call)
{
	switch (call->orig_rax) {
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (int)call->r10 < 0;
	case SYS_epoll_pwait2:
	case SYS_semtimedop:
		return !call->r10;
	case SYS_rt_sigtimedwait:
		return !call->rdx;
	case SYS_io_getevents:
		return !call->r8;
	case SYS_io_uring_enter:
		return !(call->r10 & IORING_ENTER_EXT_ARG);
	default:
		return call->orig_rax == SYS_semop;
	}
}

void cpu_restart_endless_wait(pid_t tid, struct cpu_state *state)
{
	if ((long)state->registers.rax != -EINTR || !is_endless_wait(&state->registers))
		return;
	/* With this code, a signal that runs a handler still gives the program its EINTR. */
	struct user_regs_struct restarting = state->registers;
	restarting.rax = (unsigned long long)-ERESTARTNOHAND;
	if (cpu_write_registers(tid, &restarting))
		state->registers = restarting;
}

pid_t cpu_fork_onto(void *stack_top, int (*function)(void *), void *argument)
{
	long result = SYS_clone;
	/* With no flags the kernel ignores RDX, and both sides get it back as it was. */
	__asm__ volatile("syscall\n"
			 "test %%rax, %%rax\n"
			 "jnz 1f\n"
			 "mov %%rdx, %%rdi\n"
			 "call *%%rbx\n"
			 "mov %%eax, %%edi\n"
			 "mov %[exit], %%eax\n"
			 "syscall\n"
			 "1:"
			 : "+a"(result)
			 : "D"(0L), "S"(stack_top), "d"(argument),
			   "b"(function), [exit] "i"(SYS_exit)
			 : "rcx", "r11", "cc", "memory");
	if (result < 0)
		errno = (int)-result;
	return result < 0 ? -1 : (pid_t)result;
}
