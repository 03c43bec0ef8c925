/* The events that a stub has sent and nobody has asked for yet. A zeroed struct is empty. */
#pragma once

#include "proto/frame.h"
#include "source/source.h"

struct events {
	GQueue queue;      /* struct source_event * */
	GByteArray *spans; /* NULL if none have come */
	bool has_ended;
	uint64_t exit_ticket; /* of the census that the program wants as it exits */
};

/* Only the first end is kept. */
void events_add(struct events *events, struct source_event event);

/* Past a limit, all but the end is dropped. */
void events_listen(struct events *events, const Wire__Event *told);

MUST_CHECK bool events_take(struct events *events, struct source_event *event);
void events_release(struct events *events);
