/* How a daemon finds an inside stub, and what it tells a command that it starts. */
#pragma once

/* Where a preloaded or linked stub listens. "%p" stands for its process id. */
#define RENDEZVOUS_SOCKET_VARIABLE "HEAPCENSUS_SOCKET"

/*
 * Set by `run`. Only the process with this id starts a stub by itself. It waits for the daemon
 * before main, again after each exec, and asks for a census as it exits.
 */
#define RENDEZVOUS_RUN_VARIABLE "HEAPCENSUS_RUN_PID"
#define RENDEZVOUS_EXIT_LABEL "exit"

/* With no path given: by the target's effective user id, and its own idea of its process id. */
#define RENDEZVOUS_DEFAULT_FOLDER "/tmp/heapcensus-%u"
#define RENDEZVOUS_DEFAULT_SOCKET RENDEZVOUS_DEFAULT_FOLDER "/%d.sock"

/*
 * While a stub listens, /proc/PID/maps has a line that ends "/memfd:heapcensus:PATH (deleted)".
 * PATH is absolute, in the target's mount namespace.
 */
#define RENDEZVOUS_MARKER "heapcensus:"

/* The lines around what heapcensus-stub --list prints. An errno value follows the last of these. */
#define RENDEZVOUS_LIST_START "heapcensus-stub: list"
#define RENDEZVOUS_LIST_END "heapcensus-stub: end"
#define RENDEZVOUS_LIST_FAILED "heapcensus-stub: errno "
