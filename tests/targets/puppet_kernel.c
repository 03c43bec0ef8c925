/* Work that the kernel has a hand in, and that a fork or a borrowed thread could spoil. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/aio_abi.h>
#include <linux/filter.h>
#include <linux/rseq.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/targets/puppet.h"

enum {
	SECTOR = 512,
	PAGE = 4096,
	SIGNATURE = 0x53053053, /* glibc's */
};

static atomic_bool has_line;

static void *await_line(void *unused)
{
	char end;
	REQUIRE(read(STDIN_FILENO, &end, 1) == 1);
	has_line = true;
	return unused;
}

/* The work goes on until there is an empty line of input. */
static void begin_work(void)
{
	has_line = false;
	pthread_detach(puppet_start_thread(await_line, NULL));
	puts("= 0");
}

extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned __rseq_size __attribute__((weak));

static struct rseq *registered_rseq(void)
{
	static struct rseq own;
	if (&__rseq_size && __rseq_size)
		return (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
	return syscall(SYS_rseq, &own, sizeof(own), 0, SIGNATURE) == 0 ? &own : NULL;
}

/* The kernel clears the pointer to a sequence only if it aborts that, or finds the thread outside.
 */
__attribute__((noinline)) static bool runs_on_unprotected(struct rseq *area)
{
	static struct rseq_cs sequence;
	uint64_t is_forgotten;
	__asm__ volatile("lea 1f(%%rip), %%rax; mov %%rax, %[start]\n"
			 "movq $2f-1f, %[size]\n"
			 "lea 4f(%%rip), %%rax; mov %%rax, %[abort]\n"
			 "xor %%eax, %%eax; mov $200000, %%ecx\n"
			 "mov %[sequence], %[current]\n"
			 "1: dec %%ecx; jnz 1b\n"
			 "cmpq $0, %[current]; sete %%al\n"
			 "2: jmp 5f\n"
			 ".long %c[signature]\n"
			 "4: xor %%eax, %%eax\n"
			 "5:"
			 : "=&a"(is_forgotten), [start] "=m"(sequence.start_ip),
			   [size] "=m"(sequence.post_commit_offset),
			   [abort] "=m"(sequence.abort_ip), [current] "+m"(area->rseq_cs)
			 : [sequence] "r"(&sequence), [signature] "i"(SIGNATURE)
			 : "rcx", "cc", "memory");
	return is_forgotten;
}

/*
 * Runs restartable sequences, with a system call between them unless the number is 0. Answers 0, or
 * -1 without rseq, and at the end how many were interrupted and not aborted.
 */
COMMAND(run_sequences)
{
	struct rseq *area = registered_rseq();
	if (!area)
		return -1;
	long missed = 0;
	for (begin_work(); !has_line;) {
		missed += runs_on_unprotected(area);
		if (number)
			getppid();
	}
	return missed;
}

/*
 * Reads that file's first sector with AIO, and meanwhile writes to the same page. Answers 0, or -1
 * if it cannot, and at the end how many reads succeeded with wrong data.
 */
COMMAND(read_directly)
{
	static char expected[PAGE] __attribute__((aligned(PAGE)));
	static char page[PAGE] __attribute__((aligned(PAGE)));
	int fd = open(text, O_RDONLY | O_DIRECT);
	aio_context_t context = 0;
	if (pread(fd, expected, SECTOR, 0) != SECTOR || syscall(SYS_io_setup, 1, &context) < 0)
		return -1;
	long wrong = 0;
	for (begin_work(); !has_line;) {
		memset(page, ~expected[0], SECTOR);
		struct iocb request = {.aio_lio_opcode = IOCB_CMD_PREAD,
				       .aio_fildes = (uint32_t)fd,
				       .aio_buf = (uintptr_t)page,
				       .aio_nbytes = SECTOR};
		struct iocb *requests[] = {&request};
		struct io_event event;
		REQUIRE(syscall(SYS_io_submit, context, 1, requests) == 1);
		while (syscall(SYS_io_getevents, context, 1, 1, &event, &(struct timespec){0}) !=
		       1) {
			((volatile char *)page)[SECTOR]++;
			usleep(200);
		}
		REQUIRE(event.res == SECTOR);
		wrong += memcmp(page, expected, SECTOR) != 0;
	}
	REQUIRE(syscall(SYS_io_destroy, context) == 0 && close(fd) == 0);
	return wrong;
}

COMMAND(set_up_aio)
{
	aio_context_t context = 0;
	return syscall(SYS_io_setup, 1, &context);
}

COMMAND(join_groups)
{
	static gid_t groups[8192];
	for (long i = 0; i < number; i++)
		groups[i] = (gid_t)(2000000000 + i);
	return setgroups((size_t)number, groups);
}

/* As after the exec of a program that is set-user-ID to the next user. */
COMMAND(become_two_users)
{
	REQUIRE(setgid(number) == 0 && setresuid(number, number + 1, number + 1) == 0);
	return prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* uname() says 2.6 from now on. */
COMMAND(see_old_release)
{
	return personality(UNAME26);
}

/* "CALL INDEX VALUE ERRNO": the call fails when that argument has that value. */
COMMAND(fail_when)
{
	char *at = (char *)text;
	uint32_t call = strtoul(at, &at, 0), index = strtoul(at, &at, 0);
	uint32_t value = strtoul(at, &at, 0), error = strtoul(at, &at, 0);
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, args) + index * sizeof(uint64_t)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = {sizeof(code) / sizeof(code[0]), code};
	REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
	return 0;
}
