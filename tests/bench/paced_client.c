/*
 * Sends a Redis requests at a fixed rate, GET and SET in turn, for the keys of DEBUG POPULATE:
 *
 *	paced_client SOCKET KEYS PER_SECOND SECONDS
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"

static int ask(int fd, long request, long key)
{
	char text[128];
	int size = snprintf(text, sizeof(text),
			    request % 2 ? "GET key:%ld\r\n" : "SET key:%ld value:again\r\n", key);
	return write(fd, text, size) == size && read(fd, text, sizeof(text)) > 0 && text[0] != '-';
}

int main(int argc, char **argv)
{
	if (argc != 5)
		return 2;
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", argv[1]);
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0) {
		perror(argv[1]);
		return 1;
	}
	long keys = atol(argv[2]), rate = atol(argv[3]), requests = rate * atol(argv[4]);
	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	for (long request = 0; request < requests; request++) {
		uint64_t due = start + request * NS_PER_SECOND / rate;
		struct timespec when = {(time_t)(due / NS_PER_SECOND), (long)(due % NS_PER_SECOND)};
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &when, NULL);
		if (!ask(fd, request, lrand48() % keys))
			return 1;
	}
	return 0;
}
