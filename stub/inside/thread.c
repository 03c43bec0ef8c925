#include "stub/inside/thread.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "stub/inside/futex.h"
#include "stub/inside/own_memory.h"
#include "stub/inside/server.h"
#include "stub/side.h"

enum {
	STACK_SIZE = 256 << 10
};

static pthread_t thread;
/* Our own, as one from glibc's cache would hold a dead thread's pointers. */
static char *stack;
static size_t stack_size;
static atomic_uint has_started;
static int start_error;

/*
 * glibc calls exit() when the last thread ends, as it counts them. If ours were counted, a program
 * whose main thread calls pthread_exit() would never end.
 */
static atomic_uint *thread_count;

static void *run(void *path)
{
	prctl(PR_SET_NAME, SIDE_THREAD_NAME);
	/* Above this frame is glibc's record of the thread, which holds its one allocation. */
	char *top = __builtin_frame_address(0);
	int error = own_memory_add(stack, (size_t)(top - stack)) ? server_open(path) : ENOSPC;
	if (thread_count && !error)
		--*thread_count;
	start_error = error;
	futex_set(&has_started, true);
	if (error)
		return NULL;
	server_run();
	/* If the last counted thread has called exit(), glibc would have this one call it again. */
	if (server_is_exiting())
		syscall(SYS_exit, 0);
	if (thread_count)
		++*thread_count;
	return NULL;
}

/* glibc takes every module's TLS out of the stack. */
static int add_tls_size(struct dl_phdr_info *module, size_t size, void *total)
{
	(void)size;
	for (size_t i = 0; i < module->dlpi_phnum; i++)
		if (module->dlpi_phdr[i].p_type == PT_TLS)
			*(size_t *)total +=
				module->dlpi_phdr[i].p_memsz + module->dlpi_phdr[i].p_align;
	return 0;
}

static bool map_stack(void)
{
	stack_size = STACK_SIZE;
	dl_iterate_phdr(add_tls_size, &stack_size);
	stack_size = page_ceiling(stack_size);
	stack = mmap(NULL, stack_size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	if (stack == MAP_FAILED)
		return false;
	mprotect(stack, PAGE_BYTES, PROT_NONE);
	return true;
}

static void unmap_stack(void)
{
	own_memory_remove(stack);
	munmap(stack, stack_size);
}

static int create(const char *path)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack + PAGE_BYTES, stack_size - PAGE_BYTES);
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int error = pthread_create(&thread, &attributes, run, (void *)path);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return error;
}

int thread_start(const char *path)
{
	if (!map_stack())
		return errno;
#if HAS_GLIBC(2, 34)
	thread_count = dlvsym(RTLD_DEFAULT, "__nptl_nthreads", "GLIBC_PRIVATE");
#endif
	has_started = false;
	int error = create(path);
	if (error) {
		unmap_stack();
		return error;
	}
	while (!has_started)
		futex_wait(&has_started, false, UINT64_MAX);
	if (start_error)
		thread_join();
	return start_error;
}

void thread_join(void)
{
	pthread_join(thread, NULL);
	unmap_stack();
}
