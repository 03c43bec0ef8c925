/*
 * A heap whose every object is known: several threads build it, with each kind of chunk and of
 * root, and lose some blocks on purpose. known_heap.h has the numbers. With the argument "churn",
 * threads keep allocating and freeing blocks of other sizes. With "worn", the main arena also has
 * some tens of megabytes that were freed and used again many times.
 */
#include "tests/targets/known_heap.h"

#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

struct customer {
	long id;
	char name[32];
};

struct order {
	struct customer *customer;
	struct order *next;
	long cookie; /* a number, though it is an object's address */
	void *note;
	long quantity;
};

struct page {
	char bytes[PAGE_BYTES];
};

struct photo {
	char bytes[PHOTO_BYTES];
};

struct shop {
	struct order *orders;
	struct page *page;
	struct photo *photos[2];
};

struct shop shops[KNOWN_THREADS];

/* Each of these is the only root of its block. */
char *interior_pointer, *end_pointer;
uintptr_t tagged_pointer;
struct __attribute__((packed)) {
	char tag[3];
	void *pointer;
} packed_pointer;
static __thread void *volatile thread_local_pointer;

static pthread_barrier_t built;
static bool churns;

/* Zeroed, so that no stale link of malloc's is taken for a pointer. */
static void *allocate(size_t size)
{
	void *block = calloc(1, size);
	if (!block)
		abort();
	memset(block, 0, malloc_usable_size(block));
	__asm__ volatile("" : : "r"(block) : "memory");
	return block;
}

NOINLINE static void build_shop(struct shop *shop)
{
	for (int i = 0; i < ORDERS_PER_THREAD; i++) {
		struct order *order = allocate(sizeof(*order));
		order->customer = i % 2 ? NULL : allocate(sizeof(struct customer));
		order->note = i % 10 == 4 ? allocate(NOTE_BYTES) : NULL;
		order->next = shop->orders;
		order->cookie = (long)shop->orders;
		shop->orders = order;
	}
	shop->page = aligned_alloc(PAGE_BYTES, sizeof(struct page));
	memset(shop->page, 0, malloc_usable_size(shop->page));
	shop->photos[0] = malloc(sizeof(struct photo));
	shop->photos[1] = memalign(1 << 16, sizeof(struct photo));
}

/* A list, whose head is then forgotten. */
NOINLINE static void lose_blocks(void)
{
	void **list = NULL;
	for (int i = 0; i < LOST_PER_THREAD; i++) {
		void **block = allocate(LOST_BYTES);
		*block = list;
		list = block;
	}
	__asm__ volatile("" : : "r"(list) : "memory");
}

/* Fills the thread cache, the fastbins and the other bins. */
NOINLINE static void free_blocks(void)
{
	enum {
		COUNT = 300
	};
	static const size_t sizes[] = {24, 88, 504, 3000};
	void *blocks[COUNT];
	for (int i = 0; i < COUNT; i++)
		blocks[i] = allocate(sizes[i % 4]);
	for (int i = 0; i < COUNT; i++)
		free(blocks[i]);
}

NOINLINE static void wipe_stack_and_registers(void)
{
	char frames[32 << 10];
	memset(frames, 0, sizeof(frames));
	__asm__ volatile("" : : "r"(frames) : "memory");
	__asm__ volatile(
		"xor %%ecx, %%ecx; xor %%edx, %%edx; xor %%esi, %%esi; xor %%edi, %%edi;"
		"xor %%r8d, %%r8d; xor %%r9d, %%r9d; xor %%r10d, %%r10d; xor %%r11d, %%r11d"
		:
		:
		: "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
	/* These are roots until the thread has come to rest in a system call. */
	__asm__ volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7; pxor %%xmm\\n, %%xmm\\n; .endr"
			 :
			 :
			 : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7");
}

static void churn(unsigned seed)
{
	enum {
		SLOTS = 64
	};
	void *volatile slots[SLOTS] = {0};
	for (;;) {
		int slot = rand_r(&seed) % SLOTS, kind = rand_r(&seed) % 1000;
		free(slots[slot]);
		slots[slot] = malloc(kind == 0    ? 1 << 19
				     : kind < 100 ? 5000 + kind * 99
						  : kind % 20 + 1);
	}
}

static void wear_heap(void)
{
	enum {
		SLOTS = 60000
	};
	static void *volatile slots[SLOTS];
	unsigned seed = 1;
	for (int i = 0; i < 6 * SLOTS; i++) {
		int slot = rand_r(&seed) % SLOTS, kind = rand_r(&seed) % 1000;
		free(slots[slot]);
		slots[slot] = kind < 200 ? NULL : malloc(kind < 990 ? kind - 199 : kind * 50);
	}
	for (int slot = 0; slot < SLOTS; slot += 3) {
		free(slots[slot]);
		slots[slot] = NULL;
	}
}

static void *work(void *shop)
{
	thread_local_pointer = allocate(IN_TLS_BYTES);
	void *volatile on_stack = allocate(ON_STACK_BYTES);
	build_shop(shop);
	lose_blocks();
	free_blocks();
	wipe_stack_and_registers();
	pthread_barrier_wait(&built);
	if (churns)
		churn((struct shop *)shop - shops);
	while (on_stack)
		pause();
	return NULL;
}

/* The C library keeps this thread's stack for the next, with the pointers that were on it. */
static void *lose_blocks_and_end(void *unused)
{
	void *volatile frame[1024] = {0};
	for (int i = 0; i < LOST_BY_ENDED_THREAD; i++)
		frame[i] = allocate(LOST_BYTES);
	return frame[0] ? unused : NULL;
}

NOINLINE static void hold_in_odd_ways(void)
{
	interior_pointer = (char *)allocate(INTERIOR_BYTES) + 101;
	end_pointer = (char *)allocate(PAST_END_BYTES) + PAST_END_BYTES;
	tagged_pointer = (uintptr_t)allocate(TAGGED_BYTES) | UINT64_C(0xbeef) << 48;
	packed_pointer.pointer = allocate(PACKED_BYTES);
	void **own_memory =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	own_memory[7] = allocate(IN_OWN_MAPPING_BYTES);
}

static size_t bytes_in_use(void)
{
#if !defined(__GLIBC__)
	return 0;
#elif __GLIBC_MINOR__ < 33
	struct mallinfo info = mallinfo();
	return (size_t)info.uordblks + info.hblkhd;
#else
	struct mallinfo2 info = mallinfo2();
	return info.uordblks + info.hblkhd;
#endif
}

int main(int argc, char **argv)
{
	churns = argc > 1 && strcmp(argv[1], "churn") == 0;
#ifdef __GLIBC__
	/* Fixed, or freeing a mapped chunk would raise it. */
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
#endif
	hold_in_odd_ways();
	pthread_t thread;
	pthread_barrier_init(&built, NULL, KNOWN_THREADS + 1);
	for (int i = 0; i < KNOWN_THREADS; i++)
		pthread_create(&thread, NULL, work, &shops[i]);
	pthread_barrier_wait(&built);
	/* The next stack lands below this, and the kernel makes one mapping of the two. */
	if (mmap(NULL, 9 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1,
		 0) == MAP_FAILED)
		abort();
	pthread_create(&thread, NULL, lose_blocks_and_end, NULL);
	pthread_join(thread, NULL);
	if (argc > 1 && strcmp(argv[1], "worn") == 0)
		wear_heap();
	free_blocks();
	wipe_stack_and_registers();

	/* Not through stdio, whose buffers would change the heap after it was measured. */
	char line[64];
	int length = snprintf(line, sizeof(line), "ready\nin use %zu\n", bytes_in_use());
	if (write(STDOUT_FILENO, line, length) != length)
		return 1;
	while (read(STDIN_FILENO, line, sizeof(line)) > 0)
		;
	return 0;
}
