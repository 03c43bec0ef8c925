/*
 * Sound heaps that are easy to miscount: tricky_heap WAY [ARGUMENT...]
 *
 * Each has 1,000 notes on a list, and loses nothing unless it says so. The ways are:
 *
 *	plain
 *	guards COUNT SIZE HOW  stacks with a guard page at each end, made by `protect` or `advise`
 *	sealed                 a page without access holds the only pointer to the notes
 *	large                  8 stacks of 1 MiB, before anything else is allocated
 *	cached                 has freed blocks of one size, which wait in its thread's cache
 *	neighbour              loses a large block, and points to the mapping right after it
 *	epoll COUNT            clients that only an epoll set points to
 *	forked main|thread     the child of that thread, after other threads have freed blocks
 *	second LIBRARY         as many notes again, from the jemalloc in that library
 *	arena                  8 MiB that it maps for itself
 *	inner signal|context   runs on a stack that is a local array; a frame below holds the notes
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
	NOTES = 1000,
	MAX_STACKS = 2000,
	PAGE = 4096,
	MIB = 1 << 20,
	THREADS = 3,
	FREED_SIZE = 440,
	ADVICE_GUARD_INSTALL = 102, /* from Linux 6.13 on */
};

struct note {
	struct note *next;
	char text[56];
};

struct client {
	char *buffer;
	char address[300];
};

struct note *notes, *more_notes;
void *stacks[MAX_STACKS];
void *volatile neighbour;

/* What CPython has, which carries mimalloc without using it. */
const char PyObject_Malloc[] = "mimalloc: ";

static pthread_barrier_t all_have_freed;

static void need(bool condition)
{
	if (!condition)
		abort();
}

static void add_notes(struct note **list, void *(*allocate)(size_t, size_t))
{
	for (int i = 0; i < NOTES; i++) {
		struct note *note = allocate(1, sizeof(*note));
		note->next = *list;
		*list = note;
	}
}

static void fill_cache(void *(*allocate)(size_t, size_t), void (*release)(void *))
{
	void *volatile blocks[6];
	for (size_t i = 0; i < sizeof(blocks) / sizeof(*blocks); i++)
		blocks[i] = allocate(1, FREED_SIZE);
	for (size_t i = 0; i < sizeof(blocks) / sizeof(*blocks); i++) {
		release(blocks[i]);
		blocks[i] = NULL;
	}
}

static void guard(char *page, const char *how)
{
	if (strcmp(how, "protect") == 0)
		need(mprotect(page, PAGE, PROT_NONE) == 0);
	else if (madvise(page, PAGE, ADVICE_GUARD_INSTALL) != 0)
		puts("unsupported");
}

/* One guard has been written to, and the other may never have been. */
static void add_guarded_stacks(int count, size_t size, const char *how)
{
	for (int i = 0; i < count && i < MAX_STACKS; i++) {
		need(posix_memalign(&stacks[i], PAGE, size) == 0);
		memset(stacks[i], 0, 2 * PAGE);
		guard(stacks[i], how);
		guard((char *)stacks[i] + size - PAGE, how);
	}
}

static void seal_notes(void)
{
	need(posix_memalign(&stacks[0], PAGE, PAGE) == 0);
	*(struct note **)stacks[0] = notes;
	notes = NULL;
	guard(stacks[0], "protect");
}

static void *map(size_t size, int access)
{
	void *memory = mmap(NULL, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	need(memory != MAP_FAILED);
	return memory;
}

/* Both are too large for any gap, so the kernel puts the second right below the first. */
static void lose_block_below_mapping(void)
{
	neighbour = map(65 * MIB + PAGE, PROT_READ);
	char *volatile block = malloc(65 * MIB);
	need(block + 65 * MIB + PAGE > (char *)neighbour && block < (char *)neighbour);
	block = NULL;
} /* NOLINT(clang-analyzer-unix.Malloc) */

static void add_clients(int count)
{
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	int set = epoll_create1(0);
	for (int i = 0; i < count; i++) {
		struct client *client = calloc(1, sizeof(*client));
		client->buffer = calloc(1, 1);
		struct epoll_event event = {EPOLLIN, {.ptr = client}};
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the kernel holds it */
		need(epoll_ctl(set, EPOLL_CTL_ADD, eventfd(0, 0), &event) == 0);
	}
	printf("set %d\n", set);
}

static void serve(void)
{
	volatile char stale[16 << 10];
	for (size_t i = 0; i < sizeof(stale); i++)
		stale[i] = 0;
	printf("ready\npid %d\n", getpid());
	for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
		;
	_exit(0);
}

static void serve_in_handler(int number)
{
	(void)number;
	serve();
}

__attribute__((noinline)) static void hold_notes_and_switch(stack_t stack, bool by_signal)
{
	static ucontext_t outer, inner;
	struct note *volatile held = notes;
	notes = NULL;
	if (by_signal) {
		struct sigaction action = {.sa_handler = serve_in_handler, .sa_flags = SA_ONSTACK};
		need(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
		raise(SIGUSR1);
	} else {
		getcontext(&inner);
		inner.uc_stack = stack;
		makecontext(&inner, serve, 0);
		swapcontext(&outer, &inner);
	}
	notes = held;
}

__attribute__((noinline)) static void serve_on_inner_stack(bool by_signal)
{
	char stack[32 * PAGE] = {0};
	hold_notes_and_switch((stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, by_signal);
}

static void *free_and_fork(void *forks)
{
	fill_cache(calloc, free);
	pthread_barrier_wait(&all_have_freed);
	while (!forks)
		pause();
	if (fork() == 0) {
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		serve();
	}
	wait(NULL);
	_exit(0);
}

static void fork_among_threads(bool from_main)
{
	pthread_t thread;
	pthread_barrier_init(&all_have_freed, NULL, THREADS + 1);
	for (uintptr_t i = 0; i < THREADS; i++)
		pthread_create(&thread, NULL, free_and_fork, (void *)(uintptr_t)(!from_main && !i));
	free_and_fork((void *)(uintptr_t)from_main);
}

static void use_second_jemalloc(const char *path)
{
	void *library = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
	need(library && dlsym(library, "calloc") != dlsym(RTLD_DEFAULT, "calloc"));
	add_notes(&more_notes, dlsym(library, "calloc"));
	fill_cache(dlsym(library, "calloc"), dlsym(library, "free"));
	fill_cache(calloc, free);
}

/* Not inlined, so that serve() wipes its frame. */
__attribute__((noinline)) static void build(const char *way, char **arguments)
{
	for (int i = 0; strcmp(way, "large") == 0 && i < 8; i++)
		stacks[i] = memset(malloc(MIB), 1, MIB);
	add_notes(&notes, calloc);
	if (strcmp(way, "guards") == 0)
		add_guarded_stacks(atoi(arguments[0]), atol(arguments[1]), arguments[2]);
	else if (strcmp(way, "sealed") == 0)
		seal_notes();
	else if (strcmp(way, "cached") == 0)
		fill_cache(calloc, free);
	else if (strcmp(way, "neighbour") == 0)
		lose_block_below_mapping();
	else if (strcmp(way, "epoll") == 0)
		add_clients(atoi(arguments[0]));
	else if (strcmp(way, "forked") == 0)
		fork_among_threads(strcmp(arguments[0], "main") == 0);
	else if (strcmp(way, "second") == 0)
		use_second_jemalloc(arguments[0]);
	else if (strcmp(way, "arena") == 0)
		neighbour = memset(map(8 * MIB, PROT_READ | PROT_WRITE), 1, 8 * MIB);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	setvbuf(stdout, NULL, _IONBF, 0);
	build(argv[1], argv + 2);
	if (strcmp(argv[1], "inner") == 0)
		serve_on_inner_stack(strcmp(argv[2], "signal") == 0);
	serve();
}
