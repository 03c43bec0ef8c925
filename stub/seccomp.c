#include "stub/seccomp.h"

#include <linux/seccomp.h>
#include <string.h>

#include "stub/proc.h"

static uint64_t status_number(pid_t tid, const char *field, uint64_t if_unreadable)
{
	char status[PROC_TEXT_SIZE];
	if (!proc_read_status(tid, status))
		return if_unreadable;
	return proc_number(status, field);
}

bool seccomp_is_on(pid_t tid)
{
	return status_number(tid, "Seccomp:", 1) != 0;
}

bool seccomp_is_strict(pid_t tid)
{
	return status_number(tid, "Seccomp:", SECCOMP_MODE_STRICT) == SECCOMP_MODE_STRICT;
}

static bool read_cgroups(pid_t tid, char text[PROC_TEXT_SIZE])
{
	ssize_t length = proc_read(tid, "cgroup", text, PROC_TEXT_SIZE);
	return length > 0 && length < PROC_TEXT_SIZE - 1;
}

bool seccomp_is_shared(pid_t tid, pid_t other)
{
	char groups[2][PROC_TEXT_SIZE];
	/* Before Linux 5.9 there is no count, and so no proof. */
	uint64_t count = status_number(tid, "Seccomp_filters:", 0);
	return count && count == status_number(other, "Seccomp_filters:", 0) &&
	       proc_same_link(tid, "ns/mnt", other, "ns/mnt") && read_cgroups(tid, groups[0]) &&
	       read_cgroups(other, groups[1]) && strcmp(groups[0], groups[1]) == 0;
}
