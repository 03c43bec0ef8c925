/* A program's thread that waits for the daemons. There is one such wait at a time. */
#pragma once

#include "stub/common.h"

enum ticket_kind {
	TICKET_START,  /* before main: until a daemon has its first image, or says so */
	TICKET_CENSUS, /* until each daemon has its image */
	TICKET_EXIT,   /* until each daemon says so */
};

/* For the program's threads. Returns 0 or an errno. */
int tickets_wait(enum ticket_kind kind, const char *label);

/* Must come before the stub's thread starts, as a daemon may be quicker than the wait. */
void tickets_reset(bool holds_start);

/* The rest is for the stub's thread and its helper. A daemon is known by its bit in a set. */

/* Returns a new ticket, which these daemons now owe an answer, or 0. */
uint64_t tickets_take_new(unsigned daemons, const char **label);

/* Whether the program no longer waits with it. */
bool tickets_is_stale(uint64_t ticket);

enum ticket_news {
	TICKET_HEARD_FROM,
	TICKET_IMAGE_TAKEN,
	TICKET_IMAGE_SENT,
	TICKET_SKIPPED,
	TICKET_PROCEED,
	TICKET_DISCONNECTED,
};

void tickets_note(unsigned daemon, uint64_t ticket, enum ticket_news news);
