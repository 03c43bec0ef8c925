/*
 * A test that a request leaves nothing behind, as docs/ci.md runs it. With the argument "leak", the
 * handler forgets to free its reply.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <heapcensus.h>

struct reply {
	struct reply *next;
	char body[240];
};

struct reply *outbox;

static void handle_requests(int count, bool leaks)
{
	for (int request = 0; request < count; request++) {
		struct reply *reply = calloc(1, sizeof(*reply));
		snprintf(reply->body, sizeof(reply->body), "reply %d", request);
		reply->next = outbox;
		outbox = reply;
		if (!leaks) {
			outbox = reply->next;
			free(reply);
		}
	}
}

int main(int count, char **arguments)
{
	bool leaks = count > 1 && strcmp(arguments[1], "leak") == 0;
	handle_requests(100, leaks); /* fills caches and pools */
	heapcensus_census("warm");
	handle_requests(1000, leaks);
	heapcensus_census("done");
	return 0;
}
