/*
 * heapcensus inside a program. Link with -lheapcensus.
 *
 * With HEAPCENSUS_SOCKET in the environment, the stub starts by itself before main. Calls may come
 * from any thread, and return 0, or -1 with errno.
 */
#ifndef HEAPCENSUS_H
#define HEAPCENSUS_H

#ifdef __cplusplus
extern "C" {
#endif

/* The longest label or root name, in bytes. A longer label is cut short. */
#define HEAPCENSUS_MAX_LABEL 127
#define HEAPCENSUS_MAX_ROOTS 256
/* How long heapcensus_census() waits for a daemon that is busy. */
#define HEAPCENSUS_CENSUS_PATIENCE_SECONDS 10

/*
 * Starts the stub's thread, listening on a Unix socket that only this user and root can use. NULL
 * means $HEAPCENSUS_SOCKET, or else /tmp/heapcensus-UID/PID.sock. "%p" in a path is the process id.
 * If the stub runs already, this succeeds and changes nothing. A forked child has no stub until it
 * calls this. EADDRINUSE: another process listens there, or the path is not a socket.
 */
int heapcensus_start(const char *socket_path);

/* Disconnects any daemon, ends the thread and removes the socket. Named roots stay. */
void heapcensus_stop(void);

/*
 * Names a root, for `heapcensus --from NAME`. It keeps what it points to reachable. The same name
 * again moves the root, and a null pointer removes it. EINVAL, ENAMETOOLONG: the name is empty or
 * too long. ENOSPC: there are too many.
 */
int heapcensus_root(const char *name, const void *pointer);

/*
 * Asks for a labelled sample of this very moment, and returns once its image is taken.
 * ENOTCONN: no daemon is attached. ETIMEDOUT: it stayed busy. EAGAIN: the sample was skipped.
 */
int heapcensus_census(const char *label);

/* Draws a line on the chart. It never waits, and does nothing if no daemon is attached. */
void heapcensus_mark(const char *label);

#ifdef __cplusplus
}
#endif

#endif
