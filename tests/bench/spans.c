/*
 * spans THREADS prints the nanoseconds of a span that is off, of one that is on, and of two calls
 * of clock_gettime: each the median of many batches on all threads at once. A batch fits the ring,
 * which is emptied in between, so no event is dropped. Run it with HEAPCENSUS_TRACE set.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "stub/clock.h"
#include "stub/heapcensus.h"

enum {
	BATCH = 5000,
	BATCHES = 41,
	MAX_THREADS = 256,
};

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static void switched_off(void)
{
	for (int i = 0; i < BATCH; i++) {
		HEAPCENSUS_SCOPE("off", "span");
		KEEP(i);
	}
}

static void switched_on(void)
{
	for (int i = 0; i < BATCH; i++) {
		HEAPCENSUS_SCOPE("on", "span");
		KEEP(i);
	}
}

static void by_hand(void)
{
	for (int i = 0; i < BATCH; i++) {
		uint64_t begin = clock_now();
		KEEP(clock_now() - begin);
	}
}

static void (*const loops[])(void) = {switched_off, switched_on, by_hand};

enum {
	LOOPS = sizeof(loops) / sizeof(*loops)
};

static double costs[LOOPS][MAX_THREADS * BATCHES];
static pthread_barrier_t together;

static void *measure(void *thread)
{
	for (size_t batch = 0; batch < BATCHES; batch++) {
		for (int loop = 0; loop < LOOPS; loop++) {
			pthread_barrier_wait(&together);
			uint64_t begin = clock_now();
			loops[loop]();
			costs[loop][(size_t)thread * BATCHES + batch] =
				(double)(clock_now() - begin) / BATCH;
		}
		if (heapcensus_flush() < 0) {
			perror("cannot flush");
			exit(1);
		}
	}
	return NULL;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
	size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
	count = count < MAX_THREADS ? count : MAX_THREADS;
	heapcensus_switch("off", NULL, 0);
	/* The recorder takes a moment to learn its clock's rate. */
	switched_on();
	clock_sleep(400 * MILLISECONDS);

	pthread_t threads[MAX_THREADS];
	pthread_barrier_init(&together, NULL, (unsigned)count);
	for (size_t i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, measure, (void *)i) != 0)
			return 1;
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	for (int loop = 0; loop < LOOPS; loop++) {
		qsort(costs[loop], count * BATCHES, sizeof(double), compare);
		printf("%.2f%c", costs[loop][count * BATCHES / 2], loop + 1 < LOOPS ? ' ' : '\n');
	}
	return 0;
}
