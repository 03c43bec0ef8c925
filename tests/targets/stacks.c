/*
 * stacks PLACE filled|untouched
 *
 * Threads wait with memory in use on both sides of their stack pointers: on their own stacks, on
 * coroutines' and on signal stacks, which lie inside their own. PLACE is the main thread's: "own",
 * "coroutine", "signal" or "ended". At the end of the input, it exits with 1 if a byte has changed.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum {
	SIDE_SIZE = 24 << 10,
	INNER_STACK_SIZE = 96 << 10,
	USED_BY_LOADER = 256 << 10, /* at most, of the main stack */
	BALLAST_SIZE = 3 << 20,
	THREADS = 3,
};

static const char *const places[THREADS] = {"own", "coroutine", "signal"};
static unsigned char pattern; /* 0 if the memory is left untouched */
static atomic_int waiting, checked;
static int gate[2];
static void *volatile ballast;

static void require(bool condition, const char *otherwise)
{
	if (condition)
		return;
	dprintf(STDERR_FILENO, "%s\n", otherwise);
	_exit(1);
}

/* In assembly, since any call would itself write below the stack pointer. */
__attribute__((noinline)) static bool below_holds_over_wait(void)
{
	static char unread;
	bool is_same;
	__asm__ volatile("lea -128-%c[size](%%rsp), %%rbx\n"
			 "movb %[pattern], %%al; test %%al, %%al; jz 1f\n"
			 "mov %%rbx, %%rdi; mov %[size], %%ecx; rep stosb\n"
			 "1: lock incl %[waiting]\n"
			 "mov %[read], %%eax; mov %[gate], %%edi; lea %[unread], %%rsi\n"
			 "mov $1, %%edx; syscall\n"
			 "movb %[pattern], %%al; mov %%rbx, %%rdi; mov %[size], %%ecx; repe scasb"
			 : "=@ccz"(is_same), [waiting] "+m"(waiting), [unread] "=m"(unread)
			 : [size] "i"(SIDE_SIZE), [pattern] "m"(pattern), [read] "i"(SYS_read),
			   [gate] "m"(gate[0])
			 : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r11", "memory");
	return is_same;
}

__attribute__((noinline)) static void wait_here(void)
{
	unsigned char above[SIDE_SIZE];
	/* The compiler must not assume what it holds. */
	__asm__ volatile("" : "=m"(above));
	if (pattern)
		memset(above, pattern, sizeof(above));
	__asm__ volatile("" : "+m"(above));
	require(below_holds_over_wait(), "a byte below a stack pointer has changed");
	__asm__ volatile("" : "+m"(above));
	for (size_t i = 0; i < sizeof(above); i++)
		require(above[i] == pattern, "a byte above a stack pointer has changed");
	checked++;
}

static void on_signal(int signal)
{
	(void)signal;
	wait_here();
}

__attribute__((noinline)) static void *wait_at(void *place)
{
	char inner[INNER_STACK_SIZE];
	stack_t stack = {.ss_sp = inner, .ss_size = sizeof(inner)};
	if (strcmp(place, "coroutine") == 0) {
		ucontext_t back, coroutine;
		getcontext(&coroutine);
		coroutine.uc_stack = stack;
		coroutine.uc_link = &back;
		makecontext(&coroutine, wait_here, 0);
		swapcontext(&back, &coroutine);
	} else if (strcmp(place, "signal") == 0) {
		require(sigaltstack(&stack, NULL) == 0 && raise(SIGUSR1) == 0, "no signal stack");
		sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
	} else {
		wait_here();
	}
	return NULL;
}

static void *conduct(void *count)
{
	while (waiting < (long)count)
		usleep(100);
	dprintf(STDOUT_FILENO, "ready\n");
	while (getchar() != EOF)
		;
	close(gate[1]);
	while (checked < (long)count)
		usleep(100);
	exit(0);
}

int main(int argc, char **argv)
{
	require(argc == 3 && pipe(gate) == 0, "usage: stacks PLACE filled|untouched");
	pattern = strcmp(argv[2], "filled") == 0 ? 0xa5 : 0;
	ballast = memset(malloc(BALLAST_SIZE), 1, BALLAST_SIZE);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK},
		  NULL);
	bool ends = strcmp(argv[1], "ended") == 0;
	pthread_t thread;
	for (int i = 0; i < THREADS; i++)
		pthread_create(&thread, NULL, wait_at, (void *)places[i]);
	pthread_create(&thread, NULL, conduct, (void *)(long)(THREADS + !ends));
	if (!ends) {
		void *volatile skipped = alloca(USED_BY_LOADER);
		(void)skipped;
		wait_at(argv[1]);
	}
	pthread_exit(NULL);
}
