/* The functions of heapcensus.h, and what happens before main and at exit. */
#include "stub/heapcensus.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/rendezvous.h"
#include "stub/clock.h"
#include "stub/failure.h"
#include "stub/inside/bell.h"
#include "stub/inside/marks.h"
#include "stub/inside/roots.h"
#include "stub/inside/server.h"
#include "stub/inside/thread.h"
#include "stub/spans/outlet.h"
#include "stub/spans/sites.h"
#include "stub/spans/spans.h"
#include "stub/spans/trace_file.h"

/* These hold a process id rather than a flag, so that in a forked child they are off. */
static _Atomic pid_t started_in, locked_in;
static pid_t run_in; /* the command of `heapcensus run` */

static bool is_started(void)
{
	pid_t pid = started_in;
	return pid && pid == getpid();
}

static void lock(void)
{
	for (pid_t pid = getpid(); atomic_exchange(&locked_in, pid) == pid;)
		clock_sleep(MILLISECONDS);
}

static void unlock(void)
{
	locked_in = 0;
}

static int result_of(int error)
{
	if (error)
		errno = error;
	return error ? -1 : 0;
}

static void finish(int status)
{
	if (!is_started())
		return;
	spans_end_all();
	if (trace_file_is_open())
		outlet_flush();
	if (run_in == getpid() && server_has_daemon())
		tickets_wait(TICKET_EXIT, RENDEZVOUS_EXIT_LABEL);
	started_in = 0;
	server_ask_to_stop(status);
	server_await_stop();
}

#ifdef __GLIBC__
static void at_exit(int status, void *unused)
{
	(void)unused;
	finish(status & 0xff);
}

static bool watch_for_exit(void)
{
	return on_exit(at_exit, NULL) == 0;
}

static void watch_main_thread(void)
{
}
#else
/* musl does not tell a handler the status. */
static void at_exit(void)
{
	finish(SERVER_STATUS_UNKNOWN);
}

static bool watch_for_exit(void)
{
	return atexit(at_exit) == 0;
}

static void at_end_of_main_thread(void *unused)
{
	(void)unused;
	heapcensus_stop();
}

/* musl cannot be made to overlook our thread, which would keep the process from ever ending. */
static void watch_main_thread(void)
{
	static pthread_key_t key;
	if (pthread_key_create(&key, at_end_of_main_thread) == 0)
		pthread_setspecific(key, &key);
}
#endif

static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);
	return value && *value ? value : NULL;
}

static int start(const char *path, bool holds_start)
{
	static bool has_exit_handler;
	int error = 0;
	lock();
	if (!is_started()) {
		tickets_reset(holds_start);
		error = thread_start(path);
		started_in = error ? 0 : getpid();
		if (!error && !has_exit_handler)
			has_exit_handler = watch_for_exit();
	}
	unlock();
	return error;
}

int heapcensus_start(const char *socket_path)
{
	/* The socket that `run` names is for its command, not for that one's children. */
	bool is_for_another = variable(RENDEZVOUS_RUN_VARIABLE) && run_in != getpid();
	if (!socket_path && !is_for_another)
		socket_path = variable(RENDEZVOUS_SOCKET_VARIABLE);
	return result_of(start(socket_path, false));
}

void heapcensus_stop(void)
{
	int saved = errno;
	lock();
	if (is_started()) {
		started_in = 0;
		server_ask_to_stop(-1);
		thread_join();
	}
	unlock();
	errno = saved;
}

int heapcensus_root(const char *name, const void *pointer)
{
	return result_of(roots_set(name, pointer));
}

int heapcensus_census(const char *label)
{
	if (!server_has_daemon() || !is_started())
		return result_of(ENOTCONN);
	return result_of(tickets_wait(TICKET_CENSUS, label));
}

void heapcensus_mark(const char *label)
{
	if (!(server_has_daemon() || trace_file_is_open()) || !is_started())
		return;
	int saved = errno;
	marks_post(label);
	bell_ring();
	errno = saved;
}

int heapcensus_trace(const char *folder)
{
	if (heapcensus_start(NULL) < 0 &&
	    (errno != EADDRINUSE || result_of(start(NULL, false)) < 0))
		return -1;
	lock();
	int error = trace_file_create(folder ?: ".");
	unlock();
	if (!error)
		outlet_flush();
	return result_of(error);
}

int heapcensus_flush(void)
{
	return result_of(is_started() ? outlet_flush() : ENOTCONN);
}

static void set_up_spans(void)
{
	const char *switches = variable("HEAPCENSUS_SPANS"), *folder = variable("HEAPCENSUS_TRACE");
	if (switches && !sites_switch_by_text(switches))
		dprintf(STDERR_FILENO,
			"heapcensus: HEAPCENSUS_SPANS has too many entries; name whole categories\n");
	if (folder && heapcensus_trace(folder) < 0)
		dprintf(STDERR_FILENO,
			"heapcensus: cannot trace to %s: %s; check HEAPCENSUS_TRACE\n", folder,
			failure_describe_errno(errno));
}

__attribute__((constructor)) static void start_by_itself(void)
{
	const char *path = variable(RENDEZVOUS_SOCKET_VARIABLE);
	const char *run_pid = variable(RENDEZVOUS_RUN_VARIABLE);
	int saved = errno;
	watch_main_thread();
	if (run_pid && strtol(run_pid, NULL, 10) == getpid())
		run_in = getpid();
	if (path && (!run_pid || run_in)) {
		int error = start(path, run_in != 0);
		if (!error && run_in)
			tickets_wait(TICKET_START, NULL);
		/* A socket in use is normal: a process's children inherit the name. */
		if (error && error != EADDRINUSE && !run_in)
			dprintf(STDERR_FILENO,
				"heapcensus: cannot listen on %s: %s; check " RENDEZVOUS_SOCKET_VARIABLE
				"\n",
				path, failure_describe_errno(error));
	}
	set_up_spans();
	errno = saved;
}
