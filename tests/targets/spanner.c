/* Records spans as its arguments say, in order. It is C and C++ alike. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <heapcensus.h>

struct parcel {
	struct parcel *next;
	char label[48];
};

struct parcel *parcels;

static void *steps(void *count)
{
	for (size_t i = 0; i < (size_t)count; i++) {
		HEAPCENSUS_SCOPE("work", "step");
	}
	return NULL;
}

static void query(void)
{
	HEAPCENSUS_NAMED_SCOPE(span, "db", "=query, \"<b>\"", .every = 1, .min_us = 0, .stack = 1,
			       .census = 0, .unit = "rows", .metadata = "table=users");
	heapcensus_count(span, 500);
	heapcensus_note(span, "user", "caf\xe9");
	usleep(20000);
}

static void task(void)
{
	heapcensus_task job;
	HEAPCENSUS_TASK(job, "work", "job");
	heapcensus_task_run(job);
	heapcensus_task_pause(job, 0);
	heapcensus_task_finish(job);
}

static void load(void)
{
	HEAPCENSUS_SCOPE("work", "load", .census = 1);
	for (int i = 0; i < 100; i++) {
		struct parcel *parcel = (struct parcel *)calloc(1, sizeof(*parcel));
		parcel->next = parcels;
		parcels = parcel;
	}
}

static void threads(void)
{
	for (int i = 0; i < 50; i++) {
		pthread_t thread;
		pthread_create(&thread, NULL, steps, (void *)2);
		pthread_join(thread, NULL);
	}
}

static void fork_child(void)
{
	HEAPCENSUS_SCOPE("work", "fork");
	if (fork() == 0) {
		(void)!heapcensus_trace(getenv("HEAPCENSUS_TRACE"));
		steps((void *)7);
		exit(0);
	}
	wait(NULL);
}

/* The first call of each kind, where anything lazy would happen. */
static void check_quiet(void)
{
	size_t before = mallinfo2().uordblks;
	errno = EDOM;
	steps((void *)20000);
	query();
	task();
	if (errno != EDOM || mallinfo2().uordblks != before)
		abort();
}

static void throw_through(void)
{
#ifdef __cplusplus
	try {
		HEAPCENSUS_SCOPE("work", "thrown");
		throw 1;
	} catch (int) {
	}
#endif
}

static void obey(const char *word)
{
	if (strcmp(word, "query") == 0)
		query();
	else if (strcmp(word, "task") == 0)
		task();
	else if (strcmp(word, "load") == 0)
		load();
	else if (strcmp(word, "threads") == 0)
		threads();
	else if (strcmp(word, "fork") == 0)
		fork_child();
	else if (strcmp(word, "quiet") == 0)
		check_quiet();
	else if (strcmp(word, "throw") == 0)
		throw_through();
	else if (strcmp(word, "census") == 0)
		heapcensus_census("now");
	else if (strcmp(word, "open") == 0)
		(void)!heapcensus_begin("work", "open");
	else if (strcmp(word, "mark") == 0)
		heapcensus_mark("here");
	else if (strcmp(word, "flush") == 0)
		(void)!heapcensus_flush();
	else if (strcmp(word, "crash") == 0)
		raise(SIGKILL);
	else if (strcmp(word, "wait") == 0)
		(void)(puts("ready"), fflush(stdout), getchar());
	else
		steps((void *)strtoul(word, NULL, 10));
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		obey(argv[i]);
	return 0;
}
