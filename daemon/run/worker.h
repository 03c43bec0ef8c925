/* A thread that does one job at a time for an event loop, which so stays free. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

struct worker;

typedef void worker_job(void *context);

/* `done` is called on the loop's thread after each job. */
struct worker *worker_create(struct event_base *base, worker_job *done, void *context);

/* Waits for the job in progress. */
void worker_destroy(struct worker *worker);

/* What the job touches is the worker's until `done` is called. */
void worker_start(struct worker *worker, worker_job *job);
bool worker_is_busy(const struct worker *worker);
