/*
 * Keeps a working link to the target's stub, and makes a new one along the route when needed. It
 * exchanges Hello with each new stub, changes to the outside stub when the inside one lacks a
 * permission, follows the target through an exec, and tells a lost link from the target's end.
 */
#pragma once

#include "source/events.h"
#include "source/link/route.h"
#include "source/replies.h"

/* A wrapper script may replace itself several times over, each time with a new stub. */
enum {
	CONNECTION_MAX_TRIES = 16
};

struct connection {
	struct route *route;
	struct source_process *process; /* filled in by each greeting */
	uint64_t *received;             /* counts the bytes from all stubs */
	int cancel_fd, event_fd;

	struct replies *stub; /* NULL while there is no link */
	GError *loss;         /* why there is none */
	struct replies
		*beside; /* an inside stub that cannot serve, kept for the program's events */
	struct events events;
	struct process_id told; /* the target as the stub knows it */
	unsigned programs; /* counts the times that the target may have become another program */
};

/* With the first five fields set. Release it even on failure; that destroys the route. */
MUST_CHECK bool connection_open(struct connection *connection, GError **error);
void connection_release(struct connection *connection);

/* Whether `stub` may be asked something now. */
MUST_CHECK bool connection_is_ready(struct connection *connection, GError **error);

/* Handles a failed request, and takes over `cause`. True if a new stub is ready for a retry. */
bool connection_recover(struct connection *connection, GError *cause, GError **error);

MUST_CHECK bool connection_renew(struct connection *connection, GError **error);
MUST_CHECK bool connection_next_event(struct connection *connection, struct source_event *event,
				      GError **error);
void connection_proceed(struct connection *connection, uint64_t ticket);
