/*
 * A busy process that checks all that a capture could disturb. At the first harm it says what it is
 * and exits with 1. It answers each line of input with "= LAPS", after a full check of its own.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#define CHECK(condition) ((condition) ? (void)0 : harmed(#condition))

enum {
	BALLAST_SIZE = 3 << 20,
	SLOTS = 64,
	BURST = 8,
	ROUND_TO_ZERO = 0x6000,
};

static pid_t own_pid;
static pthread_t main_thread;
static char alternate_stack[65536];
static int locked_file, requests[2], replies[2];
static atomic_long signals_sent, signals_seen;
static sem_t burst_seen;
static char *volatile ballast;

static void harmed(const char *what)
{
	dprintf(STDERR_FILENO, "harmed: %s (%s)\n", what, strerror(errno));
	_exit(1);
}

/* Holds patterns in the general registers, the flags and the red zone, for a while. */
static bool registers_hold(uint64_t pattern)
{
	uint64_t damage;
	__asm__ volatile("lea -256(%%rsp), %%rsp\n"
			 "mov %%rdi, -8(%%rsp); mov %%rdi, -128(%%rsp)\n"
			 ".irp r, rbx, rdx, rsi, r8, r9, r10, r11, r12, r13, r14, r15\n"
			 "mov %%rdi, %%\\r; inc %%rdi\n"
			 ".endr\n"
			 "mov $-512, %%rax; mov $30000, %%ecx; stc\n"
			 "1: dec %%rcx; jnz 1b\n"
			 "adc $511, %%rax\n"
			 ".irp r, r15, r14, r13, r12, r11, r10, r9, r8, rsi, rdx, rbx\n"
			 "dec %%rdi; xor %%rdi, %%\\r; or %%\\r, %%rax\n"
			 ".endr\n"
			 "mov -8(%%rsp), %%rbx; xor %%rdi, %%rbx; or %%rbx, %%rax\n"
			 "xor -128(%%rsp), %%rdi; or %%rdi, %%rax\n"
			 "lea 256(%%rsp), %%rsp"
			 : "=a"(damage), "+D"(pattern)
			 :
			 : "rbx", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "r12", "r13",
			   "r14", "r15", "cc", "memory");
	return damage == 0;
}

#define SPIN_AND_READ "1: dec %[turns]; jnz 1b; syscall\n"
#define READ_OPERANDS                                                                              \
	: [after] "+m"(after), [turns] "+r"(turns), "+a"(result)                                   \
	: [before] "m"(before), "D"(replies[0]), "S"(&echoed), "d"(sizeof(echoed))                 \
	: "rcx", "r11", "xmm9", "cc", "memory"

/* Reads the other thread's reply with a pattern in the widest register: most pauses come here. */
static bool vectors_hold_over_read(uint64_t laps)
{
	uint64_t before[8], after[8], echoed = 0;
	for (int i = 0; i < 8; i++)
		before[i] = after[i] = ~laps - i;
	long turns = 30000, result = SYS_read;
	if (__builtin_cpu_supports("avx512f"))
		__asm__ volatile("vmovdqu64 %[before], %%zmm9\n" SPIN_AND_READ
				 "vmovdqu64 %%zmm9, %[after]" READ_OPERANDS);
	else if (__builtin_cpu_supports("avx"))
		__asm__ volatile("vmovdqu %[before], %%ymm9\n" SPIN_AND_READ
				 "vmovdqu %%ymm9, %[after]" READ_OPERANDS);
	else
		__asm__ volatile("movdqu %[before], %%xmm9\n" SPIN_AND_READ
				 "movdqu %%xmm9, %[after]" READ_OPERANDS);
	CHECK(result == sizeof(echoed) && echoed == laps);
	return memcmp(before, after, sizeof(before)) == 0;
}

static void churn_heap(unsigned *seed)
{
	static __thread struct {
		unsigned char *bytes;
		size_t size;
	} slots[SLOTS];
	for (int turn = 0; turn < SLOTS; turn++) {
		int i = rand_r(seed) % SLOTS;
		for (size_t at = 0; at < slots[i].size; at += 61)
			CHECK(slots[i].bytes[at] == i);
		free(slots[i].bytes);
		slots[i].size = 1 + rand_r(seed) % 2000;
		slots[i].bytes = memset(malloc(slots[i].size), i, slots[i].size);
	}
}

/* Real-time signals are queued, so each must come, and in order. */
static void on_signal(int signal, siginfo_t *info, void *context)
{
	(void)context;
	CHECK(signal == SIGRTMIN && info->si_code == SI_QUEUE);
	CHECK((long)info->si_value.sival_ptr == signals_seen);
	if (++signals_seen % BURST == 0)
		sem_post(&burst_seen);
}

static void *send_signals(void *unused)
{
	for (;; usleep(200)) {
		for (int i = 0; i < BURST; i++)
			CHECK(pthread_sigqueue(
				      main_thread, SIGRTMIN,
				      (union sigval){.sival_ptr = (void *)signals_sent++}) == 0);
		CHECK(sem_wait(&burst_seen) == 0);
	}
	return unused;
}

static void *echo(void *unused)
{
	unsigned seed = 2;
	for (uint64_t word;;) {
		CHECK(read(requests[0], &word, sizeof(word)) == sizeof(word));
		churn_heap(&seed);
		usleep(100);
		CHECK(write(replies[1], &word, sizeof(word)) == sizeof(word));
	}
	return unused;
}

static void check_process(int first_free_descriptor)
{
	sigset_t mask;
	stack_t stack;
	struct flock lock = {.l_type = F_WRLCK};
	CHECK(getpid() == own_pid);
	CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigismember(&mask, SIGUSR2));
	CHECK(sigdelset(&mask, SIGUSR2) == 0 && !sigismember(&mask, SIGRTMIN) &&
	      !sigismember(&mask, SIGTERM));
	CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == alternate_stack && !stack.ss_flags);
	CHECK((_mm_getcsr() & ROUND_TO_ZERO) == ROUND_TO_ZERO);
	CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
	CHECK(fcntl(locked_file, F_OFD_GETLK, &lock) == 0 && lock.l_pid == own_pid);
	int fd = dup(STDIN_FILENO);
	CHECK(fd == first_free_descriptor && close(fd) == 0);
}

static void set_up(void)
{
	own_pid = getpid();
	main_thread = pthread_self();
	ballast = memset(malloc(BALLAST_SIZE), 1, BALLAST_SIZE);
	locked_file = memfd_create("locked", 0);
	CHECK(fcntl(locked_file, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
	CHECK(pipe(requests) == 0 && pipe(replies) == 0 && sem_init(&burst_seen, 0, 0) == 0);
	CHECK(sigaltstack(&(stack_t){alternate_stack, 0, sizeof(alternate_stack)}, NULL) == 0);
	struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
	const int heard[] = {SIGRTMIN, SIGCHLD, SIGTRAP, SIGCONT, SIGALRM, SIGPIPE};
	for (size_t i = 0; i < sizeof(heard) / sizeof(heard[0]); i++)
		CHECK(sigaction(heard[i], &action, NULL) == 0);
	sigset_t blocked;
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR2);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	_mm_setcsr(_mm_getcsr() | ROUND_TO_ZERO);
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, echo, NULL) == 0);
	CHECK(pthread_create(&thread, NULL, send_signals, NULL) == 0);
}

int main(void)
{
	set_up();
	int first_free_descriptor = dup(STDIN_FILENO);
	close(first_free_descriptor);
	dprintf(STDOUT_FILENO, "ready\n");
	unsigned seed = 1;
	long awaited_signal = -1;
	for (uint64_t laps = 0;; laps++) {
		CHECK(registers_hold(laps * 0x9e3779b97f4a7c15));
		churn_heap(&seed);
		CHECK(write(requests[1], &laps, sizeof(laps)) == sizeof(laps));
		CHECK(vectors_hold_over_read(laps));
		check_process(first_free_descriptor);

		/* It answers only once a signal has come that was sent after the question. */
		if (awaited_signal >= 0 && signals_seen > awaited_signal) {
			dprintf(STDOUT_FILENO, "= %lu\n", laps);
			awaited_signal = -1;
		}
		char line[64];
		if (awaited_signal < 0 &&
		    poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) > 0) {
			if (read(STDIN_FILENO, line, sizeof(line)) <= 0)
				return 0;
			awaited_signal = signals_sent;
		}
	}
}
