/* What the programs with planted leaks share: a dirty heap, and rounds with a census after each. */
#pragma once

#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C"
#endif
	int
	heapcensus_census(const char *label) __attribute__((weak));

enum {
	ROUNDS = 24,
	PER_ROUND = 200
};

static void *volatile scratch_buffers[4];

/*
 * Fills the heap with real pointers and frees it, as a program's start does. What is allocated
 * later is not cleared, and some of it is buffers that are never written to.
 */
static void dirty_the_heap(void)
{
	enum {
		BLOCKS = 30000
	};
	void *volatile **blocks = (void *volatile **)malloc(BLOCKS * sizeof(*blocks));
	for (size_t i = 0; i < BLOCKS; i++)
		blocks[i] = (void *volatile *)malloc((3 + i % 7 * 2) * sizeof(void *));
	for (size_t i = 0; i < BLOCKS; i++)
		for (size_t word = 0; word < 3 + i % 7 * 2; word++)
			blocks[i][word] = (void *)blocks[lrand48() % BLOCKS];
	void *volatile *fence = (void *volatile *)malloc(4096);
	for (size_t i = 0; i < BLOCKS; i++)
		free((void *)blocks[i]);
	free((void *)blocks);
	for (size_t i = 0; i < 3; i++)
		scratch_buffers[i] = malloc(2048 << 2 * i);
	scratch_buffers[3] = (void *)fence;
}

static int serve(void (*serve_round)(long round))
{
	for (long round = 0; round < ROUNDS; round++) {
		serve_round(round);
		if (heapcensus_census && heapcensus_census(NULL) != 0)
			return 1;
	}
	return 0;
}
