/* What differs between the two stubs. inside/ and outside/ each define all of this. */
#pragma once

#include "stub/channel.h"
#include "stub/maps.h"
#include "stub/pause.h"

/* As ps shows them. */
#define SIDE_THREAD_NAME "heapcensus-stub"
#define SIDE_CHILD_NAME "heapcensus-snap"
#define SIDE_PROCESS_LIMIT                                                                         \
	"it is at its limit of processes; raise `ulimit -u` or its cgroup's pids.max"

/* The copy-on-write child. It runs none of the program's code. */
struct child {
	pid_t pid;
	int pipe; /* where the pages that it lends arrive; -1 if it cannot lend */
};

struct fork_order {
	pid_t pid;
	const struct maps *survey; /* the mappings shortly before the pause */
	bool is_forced;            /* the user vouches for what cannot be checked */
};

extern const bool side_is_inside;

/* Answers the request, by having capture_serve() called. */
MUST_CHECK bool side_capture(struct channel *channel, pid_t pid, const Wire__Capture *request,
			     struct failure *failure);

/*
 * These two return NULL, or why there can be no fork, as words that follow "because". The first
 * comes before the pause, and the second in it.
 */
const char *side_prepare_fork(const struct fork_order *order);
const char *side_fork(const struct fork_order *order, struct pause *pause, struct child *child);

/* Just before a pause that is to fork: waits briefly for a moment that allows one. */
void side_await_fork(const struct fork_order *order);

/* As soon as the target runs again. False if the child is gone. */
MUST_CHECK bool side_set_up_child(struct child *child);

/* Has the child put its pages in the pipe. Returns how many bytes of them it did. */
size_t side_lend(const struct child *child, struct range pages);

/* Kills and reaps it. */
void side_end_child(const struct fork_order *order, struct child *child);

/* Takes the write faults of these pages of the target, and writes nothing. False if it cannot. */
bool side_unprotect(pid_t tid, struct range pages);

/* The stub's own thread in the target, or NULL. */
const struct paused_thread *side_own_thread(void);

/* In the pause: adds the named roots and the stub's memory, which is in address order. */
MUST_CHECK bool side_describe(Wire__CaptureStart *start);

/* For a program that waits with that ticket. */
void side_image_taken(uint64_t ticket);
void side_proceed(uint64_t ticket);

/* Sends the spans that the program has recorded, and from now on those that it records. */
void side_send_spans(struct channel *channel);

/* Called before such a failure is sent, and may correct it. */
void side_target_gone(struct failure *failure);

/* Encodes the bytes as wished if it can, and if so points at the result. */
Wire__Encoding side_encode(Wire__Encoding wish, const void **bytes, size_t *size);

/* These are proto/changes.h, where a stub has it. The others count only if the first is true. */
bool side_begin_changes(uint64_t held_id);
size_t side_sift_changes(Wire__Block *block, const uint8_t *pages, uint8_t *payload);
uint64_t side_end_changes(void);

/* Called often during a long reply. False if that should be given up. */
bool side_attend(void);

/* Whether the target waits for the stub, in order to exit or to stop it. */
bool side_target_is_leaving(void);
