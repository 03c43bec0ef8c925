/*
 * A small service with churn, and one planted leak.
 *
 *	leaks cache|list|lost|none [ROUNDS]
 *
 * It serves ten rounds of requests a second; or only that many, with a census after each.
 */
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int heapcensus_census(const char *label) __attribute__((weak));

enum {
	BUCKETS = 1024,
	REQUESTS = 300,
	RECENT = 900, /* full after three rounds */
	FLUSH_ROUNDS = 3,
	BUILT_IN_SESSIONS = 9000,
};

struct session {
	struct session *next;
	long id;
	char *user;
	char state[96];
};

struct event {
	struct event *next;
	char text[80];
};

struct packet {
	struct packet *rest;
	char bytes[192];
};

struct page {
	char text[200];
};

struct job {
	struct job *next;
	char input[300];
};

struct server {
	struct session **sessions;
	struct page *recent[RECENT];
	struct job *queue;
} server;

/* More than ever leak in a test, so that the largest path is not the one to blame. */
struct session *built_in;
struct event *audit_log;
struct packet *volatile last_packet;

static const char *leak;

static bool leaks(const char *kind)
{
	return strcmp(leak, kind) == 0;
}

static void *allocate(size_t size)
{
	void *block = calloc(1, size);
	if (!block)
		abort();
	return block;
}

static struct session *open_session(struct session **chain, long id)
{
	struct session *session = allocate(sizeof(*session));
	*session = (struct session){.next = *chain, .id = id, .user = strdup("guest")};
	return *chain = session;
}

static void close_session(struct session **chain)
{
	struct session *session = *chain;
	*chain = session->next;
	free(session->user);
	free(session);
}

static void audit(long id)
{
	struct event *event = allocate(sizeof(*event));
	snprintf(event->text, sizeof(event->text), "request %ld", id);
	if (!leaks("list"))
		free(audit_log);
	else
		event->next = audit_log;
	audit_log = event;
}

static void receive(void)
{
	struct packet *before = last_packet;
	last_packet = allocate(sizeof(*last_packet));
	last_packet->rest = allocate(sizeof(*last_packet));
	if (before && !leaks("lost")) {
		free(before->rest);
		free(before);
	}
}

static void serve(long id)
{
	struct session **chain = &server.sessions[id % BUCKETS];
	open_session(chain, id);
	receive();
	audit(id);
	free(server.recent[id % RECENT]);
	server.recent[id % RECENT] = allocate(sizeof(struct page));
	struct job *job = allocate(sizeof(*job));
	job->next = server.queue;
	server.queue = job;
	if (!leaks("cache"))
		close_session(chain);
}

static void serve_round(long round)
{
	while (round % FLUSH_ROUNDS == 0 && server.queue) {
		struct job *job = server.queue;
		server.queue = job->next;
		free(job);
	}
	for (long i = 0; i < REQUESTS; i++)
		serve(round * REQUESTS + i);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	leak = argv[1];
	server.sessions = allocate(BUCKETS * sizeof(*server.sessions));
	for (long id = 0; id < BUILT_IN_SESSIONS; id++)
		open_session(&built_in, -id);
	long round = 0;
	for (; argc > 2 && round < atol(argv[2]); round++) {
		serve_round(round);
		if (heapcensus_census && heapcensus_census("round") != 0)
			return 1;
	}
	puts("ready");
	fflush(stdout);
	while (!poll(&(struct pollfd){.events = POLLIN}, 1, argc > 2 ? -1 : 100))
		serve_round(round++);
	return 0;
}
