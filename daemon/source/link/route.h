/* The way to a target's stub. It outlives each link, and makes the next one when that is lost. */
#pragma once

#include "source/link/link.h"
#include "source/link/processes.h"
#include "source/source.h"

struct route;

struct route_kind {
	struct link *(*connect)(struct route *route, int cancel_fd, GError **error);
	void (*release)(struct route *route);
};

/* Each kind has this as its first member. */
struct route {
	const struct route_kind *kind;
	struct process_id process; /* if the target is on this host and we can see it; else 0 */
	bool outside;              /* no inside stub is to be tried */
	bool went_inside;          /* the last link was to one */
	bool is_far;               /* bytes cost more than compressing them does */
	const char *advice;        /* what to try if no link can be made */
};

void route_destroy(struct route *route);
DEFINE_CLEANUP(route)

MUST_CHECK struct link *route_connect(struct route *route, int cancel_fd, GError **error);

/* After an inside stub has let us down. False if there is no other way to try. */
bool route_turn_outside(struct route *route);
