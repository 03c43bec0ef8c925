#include "stub/refusal.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "stub/kernel.h"
#include "stub/proc.h"

enum {
	KERNEL_THREAD_FLAG = 0x00200000 /* PF_KTHREAD of <linux/sched.h> */
};

#define REFUSE(cause, format, ...)                                                                 \
	failure_set(failure, cause, "cannot attach to %d: " format, pid, ##__VA_ARGS__)

uint64_t refusal_yama_scope(void)
{
	return proc_path_number("/proc/sys/kernel/yama/ptrace_scope", 0);
}

static uint64_t capabilities(const char *status, const char *set)
{
	const char *value = proc_field(status, set);
	return value ? strtoull(value, NULL, 16) : 0;
}

/* Whether the real, effective and saved ids are all this one. */
static bool has_only_id(const char *status, const char *field, unsigned long id)
{
	char *at = (char *)proc_field(status, field);
	for (int i = 0; at && i < 3; i++)
		if (strtoul(at, &at, 10) != id)
			return false;
	return true;
}

static bool explain_rights(pid_t pid, pid_t tid, const char *status, struct failure *failure)
{
	char own[PROC_TEXT_SIZE];
	proc_read_status(gettid(), own);
	uint64_t scope = refusal_yama_scope(), held = capabilities(own, "CapEff:");
	const char *step =
		geteuid() == 0 ? "add the SYS_PTRACE capability to this container" : "use sudo";
	if (scope >= 3)
		return REFUSE(
			FAILURE_NOT_PERMITTED,
			"Yama forbids all tracing (kernel.yama.ptrace_scope is 3) until a reboot; take a census of a core file");
	if (held >> CAP_SYS_PTRACE & 1)
		return REFUSE(
			FAILURE_NOT_PERMITTED,
			"a security module, a seccomp filter or a user namespace forbids ptrace; see the audit log, or attach from the host");
	uint64_t user = proc_number(status, "Uid:");
	if (!has_only_id(status, "Uid:", user))
		return REFUSE(
			FAILURE_NOT_PERMITTED,
			"it has changed its user, as a set-user-ID program does, so tracing it needs CAP_SYS_PTRACE; %s",
			step);
	if (user != getuid())
		return REFUSE(
			FAILURE_NOT_PERMITTED,
			"it belongs to another user (uid %lu), and we lack CAP_SYS_PTRACE; run as that user, or %s",
			user, step);
	if (!has_only_id(status, "Gid:", getgid()) || capabilities(status, "CapPrm:") & ~held)
		return REFUSE(
			FAILURE_NOT_PERMITTED,
			"it has a group or capabilities that we lack, so tracing it needs CAP_SYS_PTRACE; %s",
			step);
	/* The kernel gives root the files of a process that is not dumpable. */
	struct stat file;
	AUTO_CLOSE int fd = proc_open(tid, "status", O_RDONLY);
	if (fstat(fd, &file) == 0 && file.st_uid != geteuid())
		return REFUSE(
			FAILURE_NOT_PERMITTED,
			"it has changed its user or is not dumpable, so tracing it needs CAP_SYS_PTRACE; %s",
			step);
	if (scope == 2)
		return REFUSE(
			FAILURE_NOT_PERMITTED,
			"Yama forbids it without CAP_SYS_PTRACE (kernel.yama.ptrace_scope is 2); %s, or set that to 0",
			step);
	if (scope)
		return REFUSE(
			FAILURE_NOT_PERMITTED,
			"Yama forbids it (kernel.yama.ptrace_scope is %lu); %s, set that to 0, or start it with `heapcensus run`",
			scope, step);
	return REFUSE(FAILURE_NOT_PERMITTED,
		      "ptrace is not permitted here, and we lack CAP_SYS_PTRACE; %s", step);
}

bool refusal_is_stub(pid_t tracer)
{
	char name[PROC_NAME_SIZE];
	return proc_field(proc_name(tracer, name), "heapcensus-") || !name[0];
}

bool refusal_check_untraced(pid_t pid, pid_t tid, struct failure *failure)
{
	char name[PROC_NAME_SIZE];
	pid_t tracer = proc_tracer(tid);
	return !tracer || refusal_is_stub(tracer) ||
	       REFUSE(FAILURE_NOT_PERMITTED, "%s (pid %d) is tracing it; detach that first",
		      proc_name(tracer, name), tracer);
}

bool refusal_explain(pid_t pid, pid_t tid, int error, struct failure *failure)
{
	char status[PROC_TEXT_SIZE];
	if (!proc_live_thread(pid))
		return failure_set(failure, FAILURE_TARGET_GONE, "process %d has ended", pid);
	if (error == ENOMEM)
		return failure_no_memory(failure);
	if (error == EMFILE || error == ENFILE)
		return failure_set(failure, FAILURE_SKIPPED,
				   "the stub has run out of file descriptors; raise `ulimit -n`");
	if (error == ENAMETOOLONG)
		return REFUSE(
			FAILURE_OTHER,
			"it maps a file whose path is too long to read; take a census of a core file");
	if (!proc_read_status(tid, status) || error == ESRCH)
		return failure_set(failure, FAILURE_SKIPPED,
				   "process %d was ending or starting another program; try again",
				   pid);
	if (error != EPERM && error != EACCES)
		return REFUSE(FAILURE_OTHER, "%s", failure_describe_errno(error));
	return refusal_check_untraced(pid, tid, failure) &&
	       explain_rights(pid, tid, status, failure);
}

static bool is_32_bit(pid_t tid)
{
	char start[EI_NIDENT + 1];
	return proc_read(tid, "exe", start, sizeof(start)) == EI_NIDENT &&
	       start[EI_CLASS] == ELFCLASS32;
}

bool refusal_check(pid_t pid, struct failure *failure)
{
	char status[PROC_TEXT_SIZE], own[16] = "";
	if (readlink("/proc/self", own, sizeof(own) - 1) < 0 || strtol(own, NULL, 10) != getpid())
		return REFUSE(
			FAILURE_NOT_PERMITTED,
			"/proc is missing or is another PID namespace's; mount it, or attach from the host");
	if (!kernel_waits_for_threads())
		return REFUSE(
			FAILURE_OTHER,
			"this kernel cannot report the stops of threads (waitid with __WALL), which needs Linux " KERNEL_OLDEST
			" or later; take a census of a core file");
	if (!proc_read_status(pid, status))
		return errno == ENOENT || errno == ESRCH
			       ? REFUSE(FAILURE_TARGET_GONE,
					"there is no such process; find its id with ps")
			       : REFUSE(FAILURE_OTHER,
					"its files in /proc cannot be read (%s); check `ulimit -n`, or use sudo",
					failure_describe_errno(errno));
	if (proc_number(status, "Tgid:") != (uint64_t)pid)
		return REFUSE(FAILURE_OTHER, "it is a thread; use its process, %lu",
			      proc_number(status, "Tgid:"));
	if (proc_stat_field(pid, PROC_STAT_FLAGS) & KERNEL_THREAD_FLAG)
		return REFUSE(
			FAILURE_OTHER,
			"it is a kernel thread, which has no heap; choose an ordinary process");
	pid_t tid = proc_live_thread(pid);
	if (!tid)
		return REFUSE(
			FAILURE_TARGET_GONE,
			"it has ended and is a zombie, with no memory left; choose a live process");
	/* Opening this takes the same rights as tracing. */
	AUTO_CLOSE int memory = proc_open(tid, "mem", O_RDONLY);
	if (memory < 0)
		return refusal_explain(pid, tid, errno, failure);
	if (is_32_bit(tid))
		return REFUSE(
			FAILURE_OTHER,
			"it is a 32-bit process, and only 64-bit ones can be read; use a 64-bit build");
	return true;
}
