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

/* By its id in decimal, or by a name that exactly one process has. */
MUST_CHECK bool processes_find(const char *word, struct process_id *found, GError **error);
MUST_CHECK bool processes_identify(pid_t pid, struct process_id *found, GError **error);

/* Also true while it is on its way out. */
bool processes_has_ended(struct process_id process);
bool processes_is_stopped(struct process_id process);

/* Whether its program is static or set-user-ID, and so takes no notice of LD_PRELOAD. */
bool processes_ignores_preload(pid_t pid);

/* The socket of its inside stub, as a path that works from here; NULL if it has none. */
char *processes_stub_socket(pid_t pid);
