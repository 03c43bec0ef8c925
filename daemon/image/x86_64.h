/* What the daemon knows of x86-64: a stopped thread's registers, and the shape of a call. */
#pragma once

#include <errno.h>
#include <sys/syscall.h>

#include "base/address.h"

/* The order of struct user_regs_struct in <sys/user.h>, which the wire and core files share. */
enum cpu_register {
	CPU_R15,
	CPU_R14,
	CPU_R13,
	CPU_R12,
	CPU_RBP,
	CPU_RBX,
	CPU_R11,
	CPU_R10,
	CPU_R9,
	CPU_R8,
	CPU_RAX,
	CPU_RCX,
	CPU_RDX,
	CPU_RSI,
	CPU_RDI,
	CPU_ORIG_RAX,
	CPU_RIP,
	CPU_CS,
	CPU_EFLAGS,
	CPU_RSP,
	CPU_SS,
	CPU_FS_BASE,
	CPU_GS_BASE,
	CPU_DS,
	CPU_ES,
	CPU_FS,
	CPU_GS,
	CPU_REGISTER_COUNT,

	CPU_PROGRAM_COUNTER = CPU_RIP,
	CPU_STACK_POINTER = CPU_RSP,
	CPU_HASKELL_STACK_POINTER = CPU_RBP,
	/* Static TLS lies just below this address, and the C library's thread record at it. */
	CPU_THREAD_POINTER = CPU_FS_BASE,
};

/* A function may keep live data this far below the stack pointer. */
enum {
	CPU_RED_ZONE = 128
};

enum {
	CPU_BRANCH_SIZE = 5
};

/*
 * Where a direct call or jump at `address` leads, or 0 if these CPU_BRANCH_SIZE bytes are none.
 * They may be the middle of another instruction, so the caller must check the answer.
 */
static inline target_addr cpu_branch_target(const uint8_t *code, target_addr address)
{
	enum {
		CALL = 0xe8,
		JUMP = 0xe9
	};
	if (code[0] != CALL && code[0] != JUMP)
		return 0;
	return address + CPU_BRANCH_SIZE + (int32_t)load_u32(code + 1);
}

enum {
	CPU_OPERAND_SIZE = 4,
	CPU_SYSTEM_CALL_SIZE = 2,
};

static inline bool cpu_is_system_call(const uint8_t *code)
{
	return code[0] == 0x0f && code[1] == 0x05;
}

/* The address that an instruction which ends in these bytes would load, in either kind of code. */
static inline target_addr cpu_absolute_operand(const uint8_t *operand)
{
	return load_u32(operand);
}

static inline target_addr cpu_relative_operand(const uint8_t *operand, target_addr address)
{
	return address + CPU_OPERAND_SIZE + (int32_t)load_u32(operand);
}

static inline bool cpu_is_in_system_call(const uint64_t registers[CPU_REGISTER_COUNT])
{
	/* The instruction leaves its return address in RCX. */
	return (int64_t)registers[CPU_ORIG_RAX] >= 0 && registers[CPU_RCX] == registers[CPU_RIP];
}

/*
 * Whether the thread is in a system call, and not in one that an allocator makes in the midst of
 * its work: for memory, or to hand over a lock.
 */
static inline bool cpu_is_at_rest(const uint64_t registers[CPU_REGISTER_COUNT])
{
	int64_t result = (int64_t)registers[CPU_RAX];
	switch (registers[CPU_ORIG_RAX]) {
	case SYS_brk:
	case SYS_madvise:
	case SYS_mmap:
	case SYS_mprotect:
	case SYS_mremap:
	case SYS_munmap:
	case SYS_sched_yield:
		return false;
	case SYS_futex:
		return result < 0 && result != -EAGAIN && cpu_is_in_system_call(registers);
	default:
		return cpu_is_in_system_call(registers);
	}
}
