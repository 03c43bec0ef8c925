#include "stub/outside/inject.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "stub/clock.h"
#include "stub/kernel.h"
#include "stub/outside/rseq.h"
#include "stub/proc.h"
#include "stub/signal_stack.h"
#include "stub/zombies.h"

enum {
	XSAVE_ALIGNMENT = 64,
	XSAVE_HEADER_OFFSET = 512,
	XSAVE_SOFTWARE_OFFSET = 464,
	XSAVE_X87_AND_SSE = 3,
	/* No valid mode, so that rt_sigreturn leaves the alternate stack as it is. */
	KEEP_ALTERNATE_STACK = SS_ONSTACK | SS_DISABLE,
};

/* A request that older headers lack. */
#define GET_SYSCALL_USER_DISPATCH 0x4211

/* A fork of a huge process takes seconds. Past this the thread is left to find its way home. */
#define CALL_PATIENCE (30 * SECONDS)

/* The start of struct rt_sigframe, in arch/x86/include/asm/sigframe.h. */
struct signal_frame {
	uint64_t return_address;
	uint64_t flags, link;
	stack_t alternate_stack;
	struct sigcontext context;
	uint64_t signal_mask;
};

/* The XSAVE area lies above. A handler that runs at one frame overwrites only those below it. */
struct frames {
	struct signal_frame exit, wait, home;
	char spare[INJECT_SPARE_SIZE];
};

static size_t vectors_room(void)
{
	return cpu_full_vectors_size() + FP_XSTATE_MAGIC2_SIZE;
}

/* With syscall user dispatch (Linux 5.11), a call of ours would raise a fatal SIGSYS. */
static const char *dispatch_obstacle(pid_t tid, bool is_forced)
{
	uint64_t mode_and_more[4] = {0};
	if (ptrace(GET_SYSCALL_USER_DISPATCH, tid, sizeof(mode_and_more), mode_and_more) == 0)
		return mode_and_more[0]
			       ? "it intercepts its own system calls; preload libheapcensus.so"
			       : NULL;
	if (is_forced || kernel_is_before(5, 11))
		return NULL;
	/* A program that uses it must handle that signal. */
	char status[PROC_TEXT_SIZE];
	proc_read_status(tid, status);
	const char *caught = proc_field(status, "SigCgt:");
	if (caught && !(strtoull(caught, NULL, 16) >> (SIGSYS - 1) & 1))
		return NULL;
	return "it handles SIGSYS, and this kernel does not tell whether it intercepts its own system calls; use --pause fork if it does not";
}

/* Before Linux 5.1, ptrace gives such a wait's mask for the thread's own, which would be lost. */
static bool waits_with_temporary_mask(const struct user_regs_struct *call)
{
	switch (call->orig_rax) {
	case SYS_ppoll:
		return call->r10;
	case SYS_epoll_pwait:
		return call->r8;
	case SYS_pselect6:
	case SYS_io_pgetevents:
		return call->r9;
	default:
		return call->orig_rax == SYS_rt_sigsuspend;
	}
}

static const char *lay_out(struct injection *injection, const struct maps *survey, int memory)
{
	pid_t tid = injection->thread->tid;
	target_addr stack_pointer = injection->thread->cpu.registers.rsp;
	struct maps maps = *survey;
	bool is_current = maps_find(&maps, stack_pointer) && frame_room_is_current(&maps, tid);
	size_t frames_size = roundup(sizeof(struct frames), XSAVE_ALIGNMENT);
	if (!(is_current || maps_read(tid, false, &maps)) ||
	    !frame_room_find(&injection->room, &maps, memory, stack_pointer,
			     frames_size + vectors_room()))
		return INJECT_NO_ROOM;
	/*
	 * The kernel tells by the stack pointer whether a thread is on its alternate signal stack.
	 * If the stub were killed with that pointer at our frames, a second handler could overwrite
	 * the first.
	 */
	if (signal_stack_may_hold(stack_pointer, &maps, memory))
		return "its main thread was on a signal stack; if it stays there, preload libheapcensus.so";
	injection->vectors = injection->room.range.start + frames_size;
	target_addr frames = injection->vectors - sizeof(struct frames);
	injection->home = frames + offsetof(struct frames, home);
	injection->wait = frames + offsetof(struct frames, wait);
	injection->exit = frames + offsetof(struct frames, exit);
	injection->spare = frames + offsetof(struct frames, spare);
	return NULL;
}

const char *inject_plan(struct injection *injection, struct gadgets gadgets,
			struct paused_thread *thread, const struct fork_order *order, int memory)
{
	*injection = (struct injection){
		.gadgets = gadgets, .thread = thread, .exec_count = tracer_news()->exec_count};
	if (thread->stop.kind != STOP_INTERRUPT || thread->cpu.registers.cs != USER_CODE_64)
		return "its main thread was ending, or running 32-bit code";
	if (waits_with_temporary_mask(&thread->cpu.registers) && kernel_is_before(5, 1))
		return "its main thread waits with a signal mask that ptrace misreads before Linux 5.1; preload libheapcensus.so";
	if (!rseq_abort(thread, memory))
		return "its main thread was not in a system call, and before Linux 5.13 may then be in a restartable sequence; preload libheapcensus.so";
	return dispatch_obstacle(thread->tid, order->is_forced)
		       ?: lay_out(injection, order->survey, memory);
}

/* What the kernel would do on resuming the thread. rt_sigreturn forgets a restart block. */
static struct user_regs_struct rewound(struct user_regs_struct registers)
{
	long error = (long)registers.orig_rax < 0 ? 0 : -(long)registers.rax;
	if (error == ERESTART_RESTARTBLOCK) {
		registers.rax = (unsigned long long)-EINTR;
	} else if (error >= ERESTARTSYS && error <= ERESTARTNOHAND) {
		registers.rax = registers.orig_rax;
		registers.rip -= CPU_CALL_SIZE;
	}
	return registers;
}

static struct user_regs_struct calling(const struct injection *injection, struct system_call call,
				       target_addr then)
{
	struct user_regs_struct registers = injection->thread->cpu.registers;
	registers.rip = injection->gadgets.system_call;
	registers.rsp = then;
	registers.orig_rax = (unsigned long long)-1;
	registers.rax = (unsigned long long)call.number;
	registers.rdi = call.arguments[0];
	registers.rsi = call.arguments[1];
	registers.rdx = call.arguments[2];
	registers.r10 = call.arguments[3];
	registers.r8 = call.arguments[4];
	registers.r9 = call.arguments[5];
	return registers;
}

static struct signal_frame frame_for(const struct injection *injection, struct user_regs_struct r,
				     uint64_t signal_mask)
{
	return (struct signal_frame){
		.return_address = injection->gadgets.signal_return,
		.flags = CONTEXT_FLAGS,
		.alternate_stack.ss_flags = KEEP_ALTERNATE_STACK,
		/* clang-format off */
		.context = {
			.r8 = r.r8, .r9 = r.r9, .r10 = r.r10, .r11 = r.r11,
			.r12 = r.r12, .r13 = r.r13, .r14 = r.r14, .r15 = r.r15,
			.rdi = r.rdi, .rsi = r.rsi, .rbp = r.rbp, .rbx = r.rbx,
			.rdx = r.rdx, .rax = r.rax, .rcx = r.rcx, .rsp = r.rsp,
			.rip = r.rip, .eflags = r.eflags, .cs = (unsigned short)r.cs,
			.__pad0 = (unsigned short)r.ss, /* the kernel's name for it is ss */
			.__fpstate_word = injection->vectors,
		},
		/* clang-format on */
		.signal_mask = signal_mask,
	};
}

/* Without the marks that a signal frame has, the kernel would restore only the x87 and SSE part. */
static void copy_vectors(uint8_t *into, const struct cpu_state *cpu)
{
	memcpy(into, cpu->vectors, cpu->vectors_size);
	if (cpu->vectors_size <= XSAVE_HEADER_OFFSET)
		return;
	struct _fpx_sw_bytes marks = {
		.magic1 = FP_XSTATE_MAGIC1,
		.extended_size = (uint32_t)(cpu->vectors_size + FP_XSTATE_MAGIC2_SIZE),
		.xstate_size = (uint32_t)cpu->vectors_size,
	};
	memcpy(&marks.xstate_bv, into + XSAVE_HEADER_OFFSET, sizeof(marks.xstate_bv));
	marks.xstate_bv |= XSAVE_X87_AND_SSE;
	memcpy(into + XSAVE_SOFTWARE_OFFSET, &marks, sizeof(marks));
	/* Some kernels look for the last mark at the size that the thread is entitled to. */
	uint32_t last = FP_XSTATE_MAGIC2;
	memcpy(into + cpu->vectors_size, &last, sizeof(last));
	memcpy(into + cpu_full_vectors_size(), &last, sizeof(last));
}

static bool write_frames(const struct injection *injection, int memory, const char *text)
{
	size_t size = sizeof(struct frames) + vectors_room();
	struct frames *frames = scratch_alloc(size);
	if (!frames)
		return false;
	const struct cpu_state *cpu = &injection->thread->cpu;
	/* No process has this id. clone replaces it with the child's. */
	struct system_call wait = {SYS_wait4, {INT32_MAX, 0, __WALL}};
	struct system_call exit = {SYS_exit_group, {ZOMBIES_EXIT_CODE}};
	frames->home = frame_for(injection, rewound(cpu->registers), injection->signal_mask);
	frames->wait = frame_for(injection, calling(injection, wait, injection->home), UINT64_MAX);
	frames->exit = frame_for(injection, calling(injection, exit, injection->exit), UINT64_MAX);
	snprintf(frames->spare, sizeof(frames->spare), "%s", text);
	copy_vectors((uint8_t *)(frames + 1), cpu);
	return pwrite(memory, frames, size, (off_t)injection->exit) == (ssize_t)size;
}

static bool point_at(const struct injection *injection, target_addr frame)
{
	struct user_regs_struct registers = calling(injection, (struct system_call){0}, frame);
	registers.rip = injection->gadgets.signal_return;
	registers.rsp += sizeof(uint64_t);
	return cpu_write_registers(injection->thread->tid, &registers);
}

static bool set_signal_mask(pid_t tid, uint64_t mask)
{
	return ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask) == 0;
}

bool inject_begin(struct injection *injection, int memory, const char *text)
{
	pid_t tid = injection->thread->tid;
	/* In this order: only HOME could unblock the signals again. */
	return ptrace(PTRACE_GETSIGMASK, tid, sizeof(uint64_t), &injection->signal_mask) == 0 &&
	       write_frames(injection, memory, text) && point_at(injection, injection->home) &&
	       set_signal_mask(tid, UINT64_MAX);
}

static bool is_lost(struct stop stop)
{
	return stop.kind <= STOP_GONE || stop.kind == STOP_EXIT || stop.kind == STOP_EXEC;
}

/* Lets the task run to its next stop in a system call. `stop` is where it is. */
static bool step(pid_t tid, struct stop *stop)
{
	uint64_t deadline = clock_now() + CALL_PATIENCE;
	do {
		tracer_continue(tid, PTRACE_SYSCALL, *stop);
		*stop = tracer_wait(tid, deadline);
	} while (!is_lost(*stop) && stop->kind != STOP_SYSTEM_CALL && stop->kind != STOP_CLONE);
	return !is_lost(*stop);
}

static bool enter(pid_t tid, struct user_regs_struct registers, struct stop *stop)
{
	return !is_lost(*stop) && cpu_write_registers(tid, &registers) && step(tid, stop);
}

/*
 * Lets the call finish, and stops the thread before its next instruction. Only from this kind of
 * stop does the kernel restart the call that the thread was first found in.
 */
static bool leave(struct paused_thread *thread)
{
	tracer_interrupt(thread->tid);
	tracer_continue(thread->tid, PTRACE_CONT, thread->stop);
	thread->stop = tracer_wait_for_interrupt(thread->tid, clock_now() + CALL_PATIENCE);
	return !is_lost(thread->stop);
}

static long result_of(pid_t tid)
{
	struct cpu_state after;
	return cpu_read_registers(tid, &after) ? (long)after.registers.rax : -ESRCH;
}

struct system_call inject_clone_call(const struct injection *injection)
{
	/* With no exit signal, it raises no SIGCHLD and a plain wait() does not see it. */
	target_addr awaited = injection->wait + offsetof(struct signal_frame, context.rdi);
	return (struct system_call){SYS_clone,
				    {CLONE_FILES | CLONE_PARENT_SETTID, injection->exit, awaited}};
}

long inject_clone(struct injection *injection, pid_t *child)
{
	struct paused_thread *thread = injection->thread;
	pid_t tid = thread->tid;
	struct system_call call = inject_clone_call(injection);
	*child = 0;
	bool lives = tracer_set_options(tid, PTRACE_O_TRACECLONE) &&
		     enter(tid, calling(injection, call, injection->wait), &thread->stop) &&
		     step(tid, &thread->stop);
	/* The kernel starts it again after a signal that cannot be blocked. */
	while (lives && thread->stop.kind != STOP_CLONE && result_of(tid) == -ERESTARTNOINTR)
		for (int stops = 0; lives && stops < 2; stops++)
			lives = step(tid, &thread->stop);
	unsigned long message;
	if (thread->stop.kind == STOP_CLONE && ptrace(PTRACE_GETEVENTMSG, tid, 0, &message) == 0)
		*child = (pid_t)message;
	return lives && leave(thread) && tracer_set_options(tid, 0) ? result_of(tid) : -ESRCH;
}

long inject_call(struct injection *injection, struct system_call call)
{
	struct paused_thread *thread = injection->thread;
	bool lives = enter(thread->tid, calling(injection, call, injection->home), &thread->stop);
	return lives && leave(thread) ? result_of(thread->tid) : -ESRCH;
}

long inject_call_in_child(const struct injection *injection, pid_t child, struct system_call call)
{
	struct stop stop = {STOP_SYSTEM_CALL, 0};
	bool lives = enter(child, calling(injection, call, injection->exit), &stop);
	return lives && step(child, &stop) ? result_of(child) : -ESRCH;
}

void inject_end(struct injection *injection, int memory)
{
	struct paused_thread *thread = injection->thread;
	/* Another thread's exec has killed it, and the new program may have its id. */
	if (injection->exec_count != tracer_news()->exec_count)
		return;
	/* A thread that could not be restored needs the frames. */
	if (thread->stop.kind > STOP_GONE && set_signal_mask(thread->tid, injection->signal_mask) &&
	    cpu_write_registers(thread->tid, &thread->cpu.registers))
		frame_room_clear(&injection->room, memory);
}
