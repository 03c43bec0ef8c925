/* The x86-64 registers of a stopped thread. */
#pragma once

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
	/* Static TLS lies just below this address, and the C library's thread record at it. */
	CPU_THREAD_POINTER = CPU_FS_BASE,
};

/* A function may keep live data this far below the stack pointer. */
enum {
	CPU_RED_ZONE = 128
};
