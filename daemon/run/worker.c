#include "run/worker.h"

#include <glib.h>

struct worker {
	GThread *thread;
	GAsyncQueue *orders; /* the worker itself for a job; anything else to end */
	worker_job *job;
	worker_job *done;
	void *context;
	struct event *finished;
	bool is_busy;
};

static void *work(void *data)
{
	struct worker *worker = data;
	while (g_async_queue_pop(worker->orders) == worker) {
		worker->job(worker->context);
		event_active(worker->finished, 0, 0);
	}
	return NULL;
}

static void on_finished(evutil_socket_t fd G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
	struct worker *worker = data;
	worker->is_busy = false;
	worker->done(worker->context);
}

struct worker *worker_create(struct event_base *base, worker_job *done, void *context)
{
	struct worker *worker = g_new0(struct worker, 1);
	worker->orders = g_async_queue_new();
	worker->done = done;
	worker->context = context;
	worker->finished = event_new(base, -1, 0, on_finished, worker);
	worker->thread = g_thread_new("sampler", work, worker);
	return worker;
}

void worker_destroy(struct worker *worker)
{
	g_async_queue_push(worker->orders, worker->orders);
	g_thread_join(worker->thread);
	event_free(worker->finished);
	g_async_queue_unref(worker->orders);
	g_free(worker);
}

void worker_start(struct worker *worker, worker_job *job)
{
	worker->job = job;
	worker->is_busy = true;
	g_async_queue_push(worker->orders, worker);
}

bool worker_is_busy(const struct worker *worker)
{
	return worker->is_busy;
}
