/*
 * swapper THREADS LARGEST [SLOTS]
 *
 * Threads that do nothing but allocate and free. Each puts new items of up to LARGEST bytes in a
 * shared table, and frees those that it takes out. So nothing is ever lost. SLOTS is a
 * power of two.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	SLOTS = 4096
};

struct item {
	long number;
	char rest[];
};

struct item *slots[SLOTS];
static size_t largest, used_slots = SLOTS;
static pthread_barrier_t all_have_started;

static void *swap_items(void *seed)
{
	pthread_barrier_wait(&all_have_started);
	for (uint64_t random = (uintptr_t)seed;;) {
		random = random * 6364136223846793005U + 1442695040888963407U;
		struct item *item = malloc(sizeof(*item) + (random >> 12) % largest);
		item->number = (long)(random >> 52 & (used_slots - 1));
		free(__atomic_exchange_n(&slots[item->number], item, __ATOMIC_SEQ_CST));
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	unsigned threads = (unsigned)atoi(argv[1]);
	largest = (size_t)atol(argv[2]);
	if (argc > 3)
		used_slots = (size_t)atol(argv[3]);
	for (size_t i = 0; i < SLOTS; i++)
		slots[i] = calloc(1, sizeof(struct item));
	pthread_barrier_init(&all_have_started, NULL, threads + 1);
	pthread_t thread;
	for (uintptr_t i = 0; i < threads; i++)
		pthread_create(&thread, NULL, swap_items, (void *)i);
	pthread_barrier_wait(&all_have_started);
	puts("ready");
	fflush(stdout);
	for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
		;
	_exit(0);
}
