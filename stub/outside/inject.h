/*
 * Having a stopped thread make system calls, so that it finds its own way back if the stub dies at
 * any instant. Into unused room (frame_room.h) go three frames for rt_sigreturn:
 *
 *   HOME  the thread's own state, signal mask included
 *   WAIT  wait4() for the child, then HOME
 *   EXIT  exit_group(), where the child starts
 *
 * Each call runs at a `syscall; ret` whose return leads into one of them. While the stub lives it
 * stops the thread before that `ret`, and restores it directly.
 */
#pragma once

#include "stub/outside/frame_room.h"
#include "stub/outside/gadgets.h"
#include "stub/side.h"

#define INJECT_NO_ROOM                                                                             \
	"its main stack has no room that is certainly unused; preload libheapcensus.so"

enum {
	INJECT_SPARE_SIZE = 32
};

struct system_call {
	long number;
	uint64_t arguments[CPU_CALL_ARGUMENTS];
};

struct injection {
	struct gadgets gadgets;
	struct paused_thread *thread;
	struct frame_room room;
	unsigned exec_count;
	uint64_t signal_mask;
	target_addr home, wait, exit, vectors;
	target_addr spare; /* a few bytes for arguments, which start as `text` */
};

/*
 * Plans the frames for the process's first live thread, and writes nothing. Returns NULL, or why
 * that thread cannot make calls now, as words that follow "because".
 */
MUST_CHECK const char *inject_plan(struct injection *injection, struct gadgets gadgets,
				   struct paused_thread *thread, const struct fork_order *order,
				   int memory);

/* Writes the frames and blocks the thread's signals. Unless it fails, inject_end() must follow. */
MUST_CHECK bool inject_begin(struct injection *injection, int memory, const char *text);

struct system_call inject_clone_call(const struct injection *injection);

/* Returns clone's result, which is in the target's PID namespace. `child` gets the id in ours. */
long inject_clone(struct injection *injection, pid_t *child);

/* For calls that never wait. These return the result or -errno, and -ESRCH if the task is gone. */
long inject_call(struct injection *injection, struct system_call call);
long inject_call_in_child(const struct injection *injection, pid_t child, struct system_call call);

/* Leaves the thread stopped as it was found, and the room empty. */
void inject_end(struct injection *injection, int memory);
