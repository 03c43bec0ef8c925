/*
 * Real processes for tests. Each is killed, with its process group, when the test ends. Waits end
 * on an event, or fail the test after a long time.
 */
#pragma once

#include <sys/types.h>

#include "tests/support/testing.h"

#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct process {
	pid_t pid;
	const char *pid_text;
	int input, output, errors; /* our ends of its standard streams; -1 once closed */
	GString *out, *err;        /* all that it has written so far */
	size_t out_read;           /* how much of `out` was returned as lines */
	bool ended;
	int status; /* once ended: the exit code, or 128 + the signal */
};

/* `environment` holds NAME=VALUE additions, or is NULL. Anyone may trace the process. */
struct process *process_start(const char *const *command, const char *const *environment);

/* Starts a program of tests/targets/ and waits for its line "ready". */
struct process *process_start_target(const char *name, const char *const *arguments,
				     const char *const *environment);

/* Starts the heapcensus command. */
struct process *process_start_heapcensus(const char *const *arguments);

/* The environment that preloads the inside stub, listening on that path. */
const char *const *process_preload(const char *socket_path);

void process_write_line(struct process *process, const char *line);

/* The next line of standard output, without its end. */
const char *process_read_line(struct process *process);

/* Reads lines until one starts with `prefix`, and returns the rest of it. */
const char *process_await_line(struct process *process, const char *prefix);

/* Waits until standard error holds `text`. */
void process_await_error(struct process *process, const char *text);

void process_signal(struct process *process, int signal);

/* Closes its input, reads all of its output and waits for its end. Returns the process. */
struct process *process_finish(struct process *process);

/* Fails, showing its standard error, unless it ended with this status. Returns the process. */
struct process *process_expect(struct process *process, int status);

/* Fails unless it ended with that status, and said one line, which holds `text`, and no more. */
void assert_refused(struct process *process, int status, const char *text);

/* Runs the heapcensus command to its end: heapcensus("census", pid)->out->str. */
#define heapcensus(...) process_finish(process_start_heapcensus(ARGS(__VA_ARGS__)))
