#include "stub/seccomp.h"

#include <linux/seccomp.h>
#include <string.h>

#include "stub/proc.h"

static uint64_t status_number(pid_t tid, const char *field, uint64_t if_unreadable)
{
	char status[PROC_TEXT_SIZE];
	if (proc_read(tid, "status", status, sizeof(status)) <= 0)
		return if_unreadable;
	return proc_number(status, field);
}

bool seccomp_is_on(pid_t tid)
{
	return status_number(tid, "Seccomp:", 1) != 0;
}

bool seccomp_is_strict(pid_t tid)
{
	return status_number(tid, "Seccomp:", 0) == SECCOMP_MODE_STRICT;
}

bool seccomp_is_shared(pid_t tid, pid_t other)
{
	char groups[2][PROC_TEXT_SIZE];
	uint64_t count = status_number(tid, "Seccomp_filters:", 0);
	return count && count == status_number(other, "Seccomp_filters:", 0) &&
	       proc_same_link(tid, "ns/mnt", other, "ns/mnt") &&
	       proc_read(tid, "cgroup", groups[0], sizeof(groups[0])) > 0 &&
	       proc_read(other, "cgroup", groups[1], sizeof(groups[1])) > 0 &&
	       strcmp(groups[0], groups[1]) == 0;
}
