/* What /proc tells anyone about the processes of this host. Nothing here touches them. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* A process, told from a later one with the same id. */
struct process_id {
	pid_t pid;
	uint64_t start_ticks;
};

/* What /proc/PID/stat says. */
struct process_stat {
	struct process_id id;
	pid_t parent, session;
	char state;
	uint64_t flags, rss;
	uint64_t start_stack; /* random at each exec, and kept by a fork; 0 if we may not know */
	char name[64];
};

MUST_CHECK bool processes_parse_stat(const char *text, struct process_stat *stat);
bool processes_is_kernel_thread(const struct process_stat *stat);

/*
 * By its id in decimal, or by a name that exactly one process has. With `takes_eldest`, its
 * descendants may have that name too.
 */
MUST_CHECK bool processes_find(const char *word, bool takes_eldest, struct process_id *found,
			       GError **error);
MUST_CHECK bool processes_identify(pid_t pid, struct process_id *found, GError **error);

/* Also true while it is on its way out. */
bool processes_has_ended(struct process_id process);
bool processes_is_stopped(struct process_id process);

/* Whether its program is static or set-user-ID, and so takes no notice of LD_PRELOAD. */
bool processes_ignores_preload(pid_t pid);

/* The socket of its inside stub, as a path that works from here; NULL if it has none. */
char *processes_stub_socket(pid_t pid);
