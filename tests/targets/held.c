/* An object for each kind of root, and one that has a long typed path and short untyped ones. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

int heapcensus_root(const char *name, const void *pointer) __attribute__((weak));

struct book {
	char title[40];
};

struct box {
	struct book *book;
};

struct shelf {
	struct box *box;
};

struct draft {
	char text[70];
};

struct pen {
	char ink[100];
};

struct shelf *library;
long bookmark, tally;
__thread struct pen *pen;

static pthread_barrier_t started;

/* The analyser cannot see that a named root keeps its object. */
static void *(*volatile const allocate)(size_t, size_t) = calloc;

__attribute__((noinline)) static void *write_on(void *unused)
{
	prctl(PR_SET_NAME, "writer");
	struct draft *volatile draft = calloc(1, sizeof(*draft));
	struct book *volatile borrowed = library->box->book;
	pen = calloc(1, sizeof(*pen));
	pthread_barrier_wait(&started);
	while (draft && borrowed)
		pause();
	free(draft);
	return unused;
}

int main(void)
{
	library = calloc(1, sizeof(*library));
	library->box = calloc(1, sizeof(*library->box));
	library->box->book = calloc(1, sizeof(*library->box->book));
	bookmark = (long)library->box->book;
	tally = (long)calloc(1, 500);
	if (!heapcensus_root || heapcensus_root("attic", allocate(1, 1000)) != 0)
		return 1;

	pthread_t writer;
	pthread_barrier_init(&started, NULL, 2);
	if (pthread_create(&writer, NULL, write_on, NULL) != 0)
		return 1;
	pthread_barrier_wait(&started);
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF) {
	}
	return 0;
}
