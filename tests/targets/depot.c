/*
 * A heap with a story, for the page's tests. Its crates stay, its parcels grow with each "deliver",
 * and "lose" replaces the receipt. "mark LABEL" and "exit STATUS" do as they say. Each line of
 * input is answered with "done". The sizes are ones that malloc does not round up.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stub/heapcensus.h"

enum {
	CRATES = 400,
	PARCELS_PER_DELIVERY = 2000,
	RECEIPT_SIZE = 40008
};

struct crate {
	char contents[1000];
};

struct address {
	char street[40];
};

struct parcel {
	struct parcel *next;
	struct address *address; /* every other one has one */
	char payload[104];
};

struct depot {
	struct crate *crates[CRATES];
	struct parcel *undelivered;
	void *volatile receipt;
} depot;

static void deliver(void)
{
	for (int i = 0; i < PARCELS_PER_DELIVERY; i++) {
		struct parcel *parcel = calloc(1, sizeof(*parcel));
		parcel->address = i % 2 ? calloc(1, sizeof(struct address)) : NULL;
		parcel->next = depot.undelivered;
		depot.undelivered = parcel;
	}
}

static void obey(char *command)
{
	const char *verb = strsep(&command, " "), *argument = command ?: "";
	if (strcmp(verb, "deliver") == 0)
		deliver();
	else if (strcmp(verb, "lose") == 0)
		depot.receipt = calloc(1, RECEIPT_SIZE);
	else if (strcmp(verb, "mark") == 0)
		heapcensus_mark(argument);
	else if (strcmp(verb, "exit") == 0)
		exit(atoi(argument));
}

int main(void)
{
	static char line[256];
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (int i = 0; i < CRATES; i++)
		depot.crates[i] = calloc(1, sizeof(struct crate));
	deliver();
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		obey(line);
		puts("done");
	}
}
