#include "stub/zombies.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "stub/clock.h"
#include "stub/proc.h"
#include "stub/refusal.h"

static bool has_our_mark(pid_t zombie)
{
	return refusal_is_stub(zombie) ||
	       proc_stat_field(zombie, PROC_STAT_EXIT_CODE) == W_EXITCODE(ZOMBIES_EXIT_CODE, 0);
}

/* Returns 0 if it is not one. No child of the program's has both our mark and no exit signal. */
static pid_t own_pid_of_zombie(pid_t candidate, pid_t target)
{
	char status[PROC_TEXT_SIZE];
	if (proc_stat_field(candidate, PROC_STAT_PARENT) != (uint64_t)target ||
	    proc_stat_field(candidate, PROC_STAT_EXIT_SIGNAL) != 0 ||
	    !proc_read_status(candidate, status) || proc_number(status, "TracerPid:"))
		return 0;
	/* One that was killed a moment ago may still be giving back its memory. */
	uint64_t deadline = clock_now() + SECONDS;
	while (!proc_sizes(candidate).mapped && !proc_is_dead(candidate) && clock_now() < deadline)
		clock_sleep(MILLISECONDS);
	if (proc_state(candidate) != 'Z' || !has_our_mark(candidate))
		return 0;
	pid_t own_pid = candidate;
	for (char *at = (char *)proc_field(status, "NSpid:"); at && *at && *at != '\n';)
		own_pid = (pid_t)strtol(at, &at, 10);
	return own_pid;
}

bool zombies_sweep(pid_t target, bool (*reap)(void *context, pid_t own_pid), void *context)
{
	bool all = true;
	PROC_IDS(processes, 0);
	for (pid_t candidate; (candidate = proc_ids_next(&processes));) {
		pid_t own_pid = own_pid_of_zombie(candidate, target);
		if (own_pid > 0 && !reap(context, own_pid))
			all = false;
	}
	return all;
}
