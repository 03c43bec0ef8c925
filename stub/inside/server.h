/* The stub's thread: it serves daemons in turn, and passes on the program's events. */
#pragma once

#include "stub/inside/tickets.h"

/* These are for the stub's thread. Opening returns 0 or an errno. */
MUST_CHECK int server_open(const char *path);
void server_run(void);
bool server_is_exiting(void);

/* About the daemon whose request is being served. */
void server_note(uint64_t ticket, enum ticket_news news);
pid_t server_peer(void);
/* In the helper, which may outlive the target: closes its copies of all other sockets. */
void server_close_others(void);

/* These are for the program's threads. */
bool server_has_daemon(void);

enum {
	SERVER_STATUS_UNKNOWN = 0x100
};

/* Makes server_run() return soon. Unless `status` is negative, daemons hear of that exit. */
void server_ask_to_stop(int status);
/* Bounded, for a process that is exiting. */
void server_await_stop(void);
