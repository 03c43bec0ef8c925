/* One daemon's connection: the greeting, and an answer to each request. */
#pragma once

#include "stub/channel.h"

/* How long a program that waits at its exit does so after the daemon's last word. */
#define SESSION_EXIT_PATIENCE (30 * SECONDS)

struct session {
	pid_t pid;
	bool greeted;
	struct channel channel;
};

/* Sends the Hello. */
void session_open(struct session *session, pid_t pid, int input, int output);

void session_report_exec(struct session *session);

/* For when the input is readable. Serves at most one request; false once the session is over. */
MUST_CHECK bool session_serve(struct session *session);
