/* Threads that are hard to pause. */
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/targets/puppet.h"

static atomic_long laps;

/* Waits until the busy threads have made progress. */
COMMAND(laps)
{
	for (long before = laps; laps < before + 2;)
		usleep(100);
	return laps;
}

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

COMMAND(threads)
{
	for (long i = 0; i < number; i++)
		puppet_start_thread(idle, NULL);
	return 0;
}

static void *lap(void *unused)
{
	laps++;
	return unused;
}

static void *churn(void *unused)
{
	for (;;)
		pthread_join(puppet_start_thread(lap, NULL), NULL);
	return unused;
}

COMMAND(churn_threads)
{
	for (long i = 0; i < number; i++)
		puppet_start_thread(churn, NULL);
	return 0;
}

static void *allocate(void *unused)
{
	static __thread void *kept[512];
	for (unsigned seed = 1;; laps++) {
		void **slot = &kept[rand_r(&seed) % 512];
		free(*slot);
		*slot = malloc(16 + rand_r(&seed) % 3000);
	}
	return unused;
}

COMMAND(churn_malloc)
{
	for (long i = 0; i < number; i++)
		puppet_start_thread(allocate, NULL);
	return 0;
}

#ifndef PUPPET_STATIC
static void *load(void *unused)
{
	for (;; laps++) {
		void *library = dlopen("libm.so.6", RTLD_NOW);
		REQUIRE(library && dlclose(library) == 0);
	}
	return unused;
}

COMMAND(churn_dlopen)
{
	return puppet_start_thread(load, NULL) ? 0 : -1;
}
#endif

/* The thread is in here for nine tenths of its time, or for good. */
extern char __start_puppet_unsafe[], __stop_puppet_unsafe[];

__attribute__((noinline, section("puppet_unsafe"))) static void spin_unsafely(long turns)
{
	for (volatile long i = 0; i != turns; i++)
		;
}

static void *spin(void *turns)
{
	for (laps += 2;; laps++) {
		spin_unsafely((long)turns);
		for (volatile long i = 0; i < (long)turns / 9; i++)
			;
	}
	return NULL;
}

COMMAND(spin)
{
	for (puppet_start_thread(spin, (void *)number); !laps;)
		usleep(100);
	return (long)__start_puppet_unsafe;
}

COMMAND(unsafe_end)
{
	return (long)__stop_puppet_unsafe;
}

COMMAND(block_signals)
{
	sigset_t all;
	sigfillset(&all);
	return sigprocmask(SIG_BLOCK, &all, NULL);
}

/* Waits in that call until there is input or a SIGUSR1, and returns its errno. */
COMMAND(wait_in)
{
	sigset_t wanted;
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, NULL);
	struct epoll_event event = {.events = EPOLLIN};
	struct pollfd input = {STDIN_FILENO, POLLIN, 0};
	int set = epoll_create1(0);
	REQUIRE(epoll_ctl(set, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
	puts("waiting");
	errno = 0;
	if (strcmp(text, "poll") == 0)
		poll(&input, 1, 600000);
	else if (strcmp(text, "ppoll") == 0)
		ppoll(&input, 1, NULL, &(sigset_t){0});
	else if (strcmp(text, "epoll_wait") == 0)
		epoll_wait(set, &event, 1, -1);
	else if (strcmp(text, "sigwaitinfo") == 0)
		sigwaitinfo(&wanted, NULL);
	int error = errno;
	close(set);
	sigset_t mask;
	REQUIRE(sigprocmask(SIG_UNBLOCK, &wanted, &mask) == 0 && sigismember(&mask, SIGUSR1));
	char end;
	REQUIRE(read(STDIN_FILENO, &end, 1) == 1);
	return error;
}

/* Returns how many ms it slept, or -1 if it was interrupted. */
COMMAND(sleep)
{
	struct timespec start, end;
	puts("waiting");
	clock_gettime(CLOCK_MONOTONIC, &start);
	if (nanosleep(&(struct timespec){number / 1000, number % 1000 * 1000000}, NULL) < 0)
		return -1;
	clock_gettime(CLOCK_MONOTONIC, &end);
	return ((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec) / 1000000;
}

static int gate[2];
static pthread_t sleeper;

static int await_gate(void *unused)
{
	char byte;
	(void)unused;
	close(gate[1]);
	return write(STDOUT_FILENO, "waiting\n", 8) != 8 || read(gate[0], &byte, 1) < 0;
}

static void *sleep_deeply(void *unused)
{
	static char stack[65536];
	waitpid(clone(await_gate, stack + sizeof(stack), CLONE_VFORK | SIGCHLD, NULL), NULL, 0);
	return unused;
}

/* A parent of vfork() is in uninterruptible sleep until its child ends. */
COMMAND(sleep_deeply)
{
	REQUIRE(pipe(gate) == 0);
	sleeper = puppet_start_thread(sleep_deeply, NULL);
	return 0;
}

COMMAND(wake)
{
	close(gate[1]);
	return pthread_join(sleeper, NULL);
}

static void *take_over(void *first)
{
	pthread_join((pthread_t)first, NULL);
	puts("= 0");
	for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
		;
	return NULL;
}

/* The process ends when the other thread returns, at the end of the input. */
COMMAND(end_main_thread)
{
	puppet_start_thread(take_over, (void *)pthread_self());
	pthread_exit(NULL);
}

static void *obey(void *unused)
{
	(void)unused;
	puts("= 0");
	puppet_obey();
}

/* The main thread only waits from now on. */
COMMAND(obey_in_thread)
{
	return pthread_join(puppet_start_thread(obey, NULL), NULL);
}

static void run_coroutine(void)
{
	puts("= 0");
	puppet_obey();
}

COMMAND(enter_coroutine)
{
	static ucontext_t context;
	getcontext(&context);
	context.uc_stack = (stack_t){.ss_sp = malloc(65536), .ss_size = 65536};
	makecontext(&context, run_coroutine, 0);
	return setcontext(&context);
}
