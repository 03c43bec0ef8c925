/* What a thread's seccomp filters would do with a system call. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "stub/outside/inject.h"

struct filters {
	enum {
		FILTERS_NONE,
		FILTERS_READ,
		FILTERS_AS_OURS, /* unreadable, but this process has the same */
		FILTERS_STRICT,  /* no call of ours is allowed */
		FILTERS_UNKNOWN,
	} kind;
	LIST(struct sock_fprog) programs;
};

/* The thread must be stopped. Reading filters takes CAP_SYS_ADMIN. */
void filter_read(pid_t tid, struct filters *filters);

/* Whether the call, made by the instruction before that address, is known to do no harm. */
bool filter_allows(const struct filters *filters, struct system_call call, target_addr after);

/* Runs one classic BPF program. What it does not understand gives SECCOMP_RET_KILL_PROCESS. */
uint32_t filter_evaluate(const struct sock_fprog *program, const struct seccomp_data *data);
