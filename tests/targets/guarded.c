/*
 * A process that is hard to get at.
 *
 *	guarded traced|undumpable|setuid	waits in that state
 *	guarded confine ROOT COMMAND...	runs the command as a container runtime would: in that root,
 *					as nobody, under a seccomp filter that allows a plain clone
 */
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	NOBODY = 65534
};

static void must(long result, const char *what)
{
	if (result == 0)
		return;
	perror(what);
	exit(1);
}

static void become_nobody(void)
{
	must(setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY), "setuid");
}

static void confine(const char *root, char **command)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mount, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_unshare, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = {sizeof(rules) / sizeof(rules[0]), rules};
	must(chdir(root) || syscall(SYS_pivot_root, ".", ".") || umount2(".", MNT_DETACH) ||
		     chdir("/"),
	     root);
	become_nobody();
	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
		     prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter),
	     "seccomp");
	must(execv(command[0], command), command[0]);
}

int main(int count, char **arguments)
{
	const char *mode = count > 1 ? arguments[1] : "";
	if (strcmp(mode, "confine") == 0 && count > 3)
		confine(arguments[2], arguments + 3);
	else if (strcmp(mode, "traced") == 0)
		must(ptrace(PTRACE_TRACEME, 0, NULL, NULL), mode);
	else if (strcmp(mode, "undumpable") == 0)
		must(prctl(PR_SET_DUMPABLE, 0), mode);
	else if (strcmp(mode, "setuid") == 0)
		become_nobody();
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		;
}
