#include "stub/outside/ending.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "stub/proc.h"
#include "stub/tracer.h"

/* struct pidfd_info of <linux/pidfd.h>, which has the exit status since Linux 6.15. */
struct pidfd_report {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t wait_status;
};

#define PIDFD_REPORT_IOCTL _IOWR(0xff, 11, struct pidfd_report)

enum {
	PIDFD_REPORT_EXIT = 1 << 3,
};

void ending_watch(struct ending_watch *watch, pid_t pid)
{
	watch->pid = pid;
	watch->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	watch->start_ticks = proc_stat_field(pid, PROC_STAT_START_TIME);
	headroom_locate(&watch->limits, "/proc", pid);
	watch->oom_kills = headroom_oom_kills(&watch->limits);
}

static bool has_same_id(const struct ending_watch *watch)
{
	return proc_stat_field(watch->pid, PROC_STAT_START_TIME) == watch->start_ticks;
}

static bool is_being_killed(pid_t pid)
{
	/* The kernel sends the signal before it counts the kill. */
	char status[PROC_TEXT_SIZE];
	proc_read_status(pid, status);
	const char *pending = proc_field(status, "ShdPnd:");
	return !pending || strtoull(pending, NULL, 16) >> (SIGKILL - 1) & 1;
}

bool ending_has_come(struct ending_watch *watch)
{
	uint64_t kills = headroom_oom_kills(&watch->limits);
	if (watch->pidfd >= 0 ? poll(&(struct pollfd){watch->pidfd, POLLIN, 0}, 1, 0) > 0
			      : !has_same_id(watch) || !proc_live_thread(watch->pid))
		return true;
	if (kills != watch->oom_kills && !is_being_killed(watch->pid))
		watch->oom_kills = kills;
	return false;
}

/* A zombie shows it in /proc; once that is reaped, only a recent kernel remembers. */
static bool find_wait_status(const struct ending_watch *watch, int *status)
{
	*status = tracer_news()->wait_status;
	if (tracer_news()->has_ended)
		return true;
	*status = (int)proc_stat_field(watch->pid, PROC_STAT_EXIT_CODE);
	if (proc_state(watch->pid) == 'Z' && has_same_id(watch))
		return true;
	struct pidfd_report report = {.mask = PIDFD_REPORT_EXIT};
	if (ioctl(watch->pidfd, PIDFD_REPORT_IOCTL, &report) < 0)
		return false;
	*status = report.wait_status;
	return report.mask & PIDFD_REPORT_EXIT;
}

Wire__Ending ending_describe(const struct ending_watch *watch)
{
	Wire__Ending ending = WIRE__ENDING__INIT;
	int status;
	if (!find_wait_status(watch, &status))
		return ending;
	ending.exited = WIFEXITED(status);
	ending.exit_code = ending.exited ? (uint32_t)WEXITSTATUS(status) : 0;
	ending.signal = WIFSIGNALED(status) ? (uint32_t)WTERMSIG(status) : 0;
	ending.out_of_memory =
		ending.signal == SIGKILL && headroom_oom_kills(&watch->limits) > watch->oom_kills;
	return ending;
}
