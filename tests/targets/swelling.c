/*
 * A program whose resident memory rises in one way that is no growth of its objects, or not at all.
 *
 *	swelling WAY
 *
 * It takes ROUNDS steps of STEP bytes, with a census after each, and says "ready". It ends with its
 * input.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int heapcensus_census(const char *label) __attribute__((weak));

enum {
	ROUNDS = 10,
	STEP = 1 << 20,
	THREADS_PER_STEP = 16,
	BLOCKS = 16,
};

char spool[ROUNDS * STEP];
void *arenas[ROUNDS], *survivors[ROUNDS][BLOCKS];
char *volatile reserve;
static sem_t has_started;

static void *use_stack(void *stays)
{
	volatile char frame[STEP / THREADS_PER_STEP];
	for (size_t at = 0; at < sizeof(frame); at += 1024)
		frame[at] = 1;
	sem_post(&has_started);
	while (stays)
		pause();
	return NULL;
}

static void start_threads(int count, void *stays)
{
	for (pthread_t thread; count-- && pthread_create(&thread, NULL, use_stack, stays) == 0;)
		sem_wait(&has_started);
}

static void *map(int flags, int fd)
{
	return memset(mmap(NULL, STEP, PROT_READ | PROT_WRITE, flags, fd, 0), 1, STEP);
}

/* Each round's blocks are too large for the holes of the last, and are cut down to a few bytes. */
static void fragment(int round)
{
	size_t size = STEP / BLOCKS + (size_t)round * 256;
	void *blocks[BLOCKS];
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = memset(malloc(size), 1, size);
	for (int i = 0; i < BLOCKS; i++)
		survivors[round][i] = realloc(blocks[i], 8);
}

static void swell(const char *way, int round)
{
	if (strcmp(way, "memfd") == 0) {
		int fd = memfd_create("tile", 0);
		if (ftruncate(fd, STEP) == 0)
			map(MAP_SHARED, fd);
		close(fd);
	} else if (strcmp(way, "mapped") == 0) {
		arenas[round] = map(MAP_PRIVATE | MAP_ANONYMOUS, -1);
	} else if (strcmp(way, "variable") == 0) {
		memset(spool + (size_t)round * STEP, 1, STEP);
	} else if (strcmp(way, "touched") == 0) {
		reserve = reserve ?: malloc((size_t)2 * ROUNDS * STEP);
		memset(reserve + (size_t)round * STEP, 1, STEP);
	} else if (strcmp(way, "ended") == 0) {
		start_threads(4 * THREADS_PER_STEP, NULL);
	} else if (strcmp(way, "waiting") == 0) {
		start_threads(THREADS_PER_STEP, spool);
	} else if (strcmp(way, "fragments") == 0) {
		fragment(round);
	} else if (strcmp(way, "lost") == 0) {
		survivors[round][0] = memset(malloc(2 * STEP), 1, 2 * STEP);
		/* Lost at once, and never touched. */
		reserve = malloc(6 * STEP);
		reserve = NULL;
	}
}

int main(int argc, char **argv)
{
	sem_init(&has_started, 0, 0);
	for (int round = 0; round < ROUNDS && argc > 1; round++) {
		swell(argv[1], round);
		if (heapcensus_census && heapcensus_census(round == 1            ? "warm"
							   : round == ROUNDS - 1 ? "done"
										 : NULL) != 0)
			return 1;
	}
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		;
	return 0;
}
