/* Changes to the whole process. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/targets/puppet.h"

COMMAND(pid)
{
	return getpid();
}

COMMAND(exit)
{
	exit((int)number);
}

static void *exit_from_thread(void *status)
{
	exit((int)(long)status);
}

COMMAND(exit_in_thread)
{
	return pthread_join(puppet_start_thread(exit_from_thread, (void *)number), NULL);
}

COMMAND(exec)
{
	return execl("/proc/thread-self/exe", "puppet", NULL);
}

static void *replace_program(void *times)
{
	char again[32];
	snprintf(again, sizeof(again), "exec_often %ld", (long)times - 1);
	char *arguments[] = {"puppet", "fill 3", "threads 8", again, NULL};
	REQUIRE(execv("/proc/thread-self/exe", arguments) == 0);
	return NULL;
}

/* By turns from the main thread and from another. The last program says "ready". */
COMMAND(exec_often)
{
	usleep(number * 97 % 3000);
	if (number % 2)
		replace_program((void *)number);
	else if (number)
		pthread_join(puppet_start_thread(replace_program, (void *)number), NULL);
	return 0;
}

/* Returns the status of a child that runs the command, or with none just exits. */
COMMAND(fork)
{
	int status;
	pid_t child = fork();
	if (child == 0 && *text)
		execl("/bin/sh", "sh", "-c", text, NULL);
	if (child == 0)
		exit(7);
	REQUIRE(waitpid(child, &status, 0) == child);
	return WEXITSTATUS(status);
}

COMMAND(daemonise)
{
	if (fork() != 0)
		_exit(0);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	return setsid();
}

COMMAND(close_all)
{
	for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
		close(fd);
	return 0;
}

COMMAND(descriptors)
{
	long count = 0;
	for (int fd = 0; fd < 1024; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

/* The lock outlasts an exec. */
COMMAND(lock)
{
	struct flock whole = {.l_type = F_WRLCK};
	REQUIRE(fcntl(open(text, O_RDWR | O_CREAT, 0600), F_SETLK, &whole) == 0);
	return 0;
}

COMMAND(become_user)
{
	REQUIRE(setgid(number) == 0 && setuid(number) == 0);
	return prctl(PR_SET_PDEATHSIG, SIGKILL);
}

COMMAND(dumpable)
{
	return prctl(PR_SET_DUMPABLE, number);
}

COMMAND(limit_processes)
{
	return setrlimit(RLIMIT_NPROC, &(struct rlimit){1, 1});
}

COMMAND(unshare_pids)
{
	return unshare(CLONE_NEWPID);
}

COMMAND(change_root)
{
	return chroot(text);
}

COMMAND(join_cgroup)
{
	FILE *members = fopen(text, "w");
	REQUIRE(members && fprintf(members, "%d", getpid()) > 0 && fclose(members) == 0);
	return 0;
}

static atomic_long child_signals;

static void count_child_signal(int signal)
{
	(void)signal;
	child_signals++;
}

/* Forks and reaps that many children, and returns how many surprises there were. */
COMMAND(raise_children)
{
	sigaction(SIGCHLD,
		  &(struct sigaction){.sa_handler = count_child_signal, .sa_flags = SA_RESTART},
		  NULL);
	long surprises = 0;
	for (long i = 0; i < number; i++) {
		int status;
		pid_t child = fork();
		if (child == 0)
			_exit(5);
		surprises += wait(&status) != child || status != W_EXITCODE(5, 0);
		surprises += wait(NULL) != -1 || errno != ECHILD;
	}
	return surprises + labs(child_signals - number);
}

static long filter(long call, uint32_t action)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)call, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, action),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = {sizeof(code) / sizeof(code[0]), code};
	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
		syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
			&program) == 0);
	return 0;
}

/* These take a system call's number. */
COMMAND(die_on)
{
	return filter(number, SECCOMP_RET_KILL_PROCESS);
}

COMMAND(stop_on)
{
	return filter(number, SECCOMP_RET_TRACE);
}

COMMAND(lack)
{
	return filter(number, SECCOMP_RET_ERRNO | ENOSYS);
}

/* From now on it can only read and write. */
COMMAND(be_strict)
{
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
}

COMMAND(close_output)
{
	return close(STDOUT_FILENO);
}
