/*
 * A master with workers that share memory.
 *
 *	workers COUNT
 *
 * It says "ready", and answers each line with a number:
 *
 *	leak N     has worker N keep 500 more objects; its pid
 *	recycle N  replaces it; the new one's pid
 *	start N    starts it; its pid
 *	odd N      the same, with a line break in its name
 *	flurry N   starts a process that starts so many short-lived ones, one after another
 *	census     asks for a sample, and waits for that
 *	leave      forks and exits, as a daemon does; the child answers
 *
 * All end with its input.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

int heapcensus_census(const char *label) __attribute__((weak));

enum {
	MAX_WORKERS = 64,
	SHARED_BYTES = 16 << 20,
	OWN_OBJECTS = 5000,
	LEAKED_OBJECTS = 500,
};

struct job {
	struct job *next;
	char text[240];
};

struct job *own_jobs, *finished_jobs;
static struct {
	pid_t pid;
	int socket;
} workers[MAX_WORKERS];
static char *shared;

static void add_jobs(struct job **list, int count)
{
	while (count--) {
		struct job *job = memset(malloc(sizeof(*job)), 1, sizeof(*job));
		job->next = *list;
		*list = job;
	}
}

static void work(int socket)
{
	char byte = 0;
	/* As the master may be traced under Yama, so may they. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	memset(shared, 1, SHARED_BYTES);
	add_jobs(&own_jobs, OWN_OBJECTS);
	while (write(socket, &byte, 1) == 1 && read(socket, &byte, 1) == 1)
		add_jobs(&finished_jobs, LEAKED_OBJECTS);
	_exit(0);
}

static pid_t await_worker(int index)
{
	char byte;
	return read(workers[index].socket, &byte, 1) == 1 ? workers[index].pid : -1;
}

static pid_t start_worker(int index)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0)
		return -1;
	workers[index].socket = pair[0];
	if ((workers[index].pid = fork()) == 0) {
		for (int i = 0; i < MAX_WORKERS; i++)
			close(workers[i].socket);
		work(pair[1]);
	}
	close(pair[1]);
	return await_worker(index);
}

static pid_t start_flurry(int count)
{
	pid_t pid = fork();
	while (!pid && count--) {
		if (fork() == 0)
			_exit(usleep(count % 8 * 1000));
		wait(NULL);
	}
	if (!pid)
		_exit(puts("calm") < 0 || fflush(stdout));
	return pid;
}

static long obey(const char *word, int number)
{
	if (strcmp(word, "leak") == 0)
		return write(workers[number].socket, "", 1) == 1 ? await_worker(number) : -1;
	if (strcmp(word, "recycle") == 0) {
		close(workers[number].socket);
		waitpid(workers[number].pid, NULL, 0);
		return start_worker(number);
	}
	if (strcmp(word, "start") == 0)
		return start_worker(number);
	if (strcmp(word, "odd") == 0) {
		prctl(PR_SET_NAME, "x\nNo suspects");
		pid_t pid = start_worker(number);
		prctl(PR_SET_NAME, "workers");
		return pid;
	}
	if (strcmp(word, "flurry") == 0)
		return start_flurry(number);
	if (strcmp(word, "leave") == 0) {
		if (fork())
			_exit(0);
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		return setsid();
	}
	return heapcensus_census ? heapcensus_census(NULL) : -1;
}

int main(int argc, char **argv)
{
	shared =
		mmap(NULL, SHARED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	for (int i = 0; i < MAX_WORKERS; i++)
		workers[i].socket = -1;
	for (int i = 0; argc > 1 && i < atoi(argv[1]); i++)
		start_worker(i);
	puts("ready");
	fflush(stdout);
	for (char line[64]; fgets(line, sizeof(line), stdin); fflush(stdout)) {
		size_t length = strcspn(line, " \n");
		int number = atoi(line + length);
		line[length] = '\0';
		printf("%ld\n", obey(line, number));
	}
	return 0;
}
