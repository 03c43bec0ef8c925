#include "base/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/big_array.h"
#include "base/clock.h"
#include "base/page_cache.h"

struct worker {
	_Alignas(CACHE_LINE) struct pool *pool;
	pthread_t thread;
	struct phase_cost cost;
};

struct pool {
	unsigned count;
	struct worker *workers;

	pthread_mutex_t lock;
	pthread_cond_t work_came, work_done;
	uint64_t round;
	bool is_open; /* whether a worker that wakes now may still join the round */
	unsigned joined;
	bool stopping;

	pool_task *task;
	void *context;
	size_t task_count;
	atomic_size_t next_task;

	const char *phase;
	uint64_t phase_start_ns, waited_ns;
	GArray *costs;
};

static void take_tasks(struct pool *pool, unsigned worker)
{
	size_t task;
	while ((task = atomic_fetch_add_explicit(&pool->next_task, 1, memory_order_relaxed)) <
	       pool->task_count) {
		page_cache_attend();
		pool->task(pool->context, worker, task);
	}
	pool->workers[worker].cost.activations++;
}

static void *serve(void *data)
{
	struct worker *worker = data;
	struct pool *pool = worker->pool;
	pthread_mutex_lock(&pool->lock);
	for (uint64_t served = 0; !pool->stopping;) {
		if (!pool->is_open || served == pool->round) {
			pthread_cond_wait(&pool->work_came, &pool->lock);
			continue;
		}
		served = pool->round;
		pool->joined++;
		pthread_mutex_unlock(&pool->lock);
		uint64_t start = clock_ns(CLOCK_MONOTONIC);
		take_tasks(pool, worker - pool->workers);
		worker->cost.active_ns += clock_ns(CLOCK_MONOTONIC) - start;
		pthread_mutex_lock(&pool->lock);
		if (--pool->joined == 0)
			pthread_cond_signal(&pool->work_done);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

static void start_workers(struct pool *pool, unsigned wanted)
{
	/* Signals belong to the event loop's thread, but for the faults of page_cache.h. */
	sigset_t all, before;
	sigfillset(&all);
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	/* If the system refuses a thread, fewer workers give the same results. */
	for (pool->count = 1; pool->count < wanted; pool->count++) {
		struct worker *worker = &pool->workers[pool->count];
		worker->pool = pool;
		if (pthread_create(&worker->thread, NULL, serve, worker) != 0)
			break;
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct pool *pool_create(unsigned workers)
{
	struct pool *pool = g_new0(struct pool, 1);
	workers = workers ?: g_get_num_processors();
	workers = MIN(workers, POOL_MAX_WORKERS);
	pool->workers = g_aligned_alloc0(workers, sizeof(struct worker), CACHE_LINE);
	pool->costs = ARRAY_OF(struct phase_cost);
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->work_came, NULL);
	pthread_cond_init(&pool->work_done, NULL);
	start_workers(pool, workers);
	return pool;
}

void pool_destroy(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->work_came);
	pthread_mutex_unlock(&pool->lock);
	for (unsigned i = 1; i < pool->count; i++)
		pthread_join(pool->workers[i].thread, NULL);
	pthread_cond_destroy(&pool->work_came);
	pthread_cond_destroy(&pool->work_done);
	pthread_mutex_destroy(&pool->lock);
	g_array_unref(pool->costs);
	g_aligned_free(pool->workers);
	g_free(pool);
}

unsigned pool_workers(const struct pool *pool)
{
	return pool->count;
}

void *pool_alloc_per_worker(const struct pool *pool, size_t size)
{
	g_assert(size % CACHE_LINE == 0);
	return g_aligned_alloc0(pool->count, size, CACHE_LINE);
}

void pool_run(struct pool *pool, size_t count, pool_task *task, void *context)
{
	if (count <= 1 || pool->count == 1) {
		for (size_t i = 0; i < count; i++)
			task(context, 0, i);
		pool->workers[0].cost.activations += count > 0;
		return;
	}
	pthread_mutex_lock(&pool->lock);
	pool->task = task;
	pool->context = context;
	pool->task_count = count;
	atomic_store(&pool->next_task, 0);
	pool->round++;
	pool->is_open = true;
	pthread_cond_broadcast(&pool->work_came);
	pthread_mutex_unlock(&pool->lock);

	take_tasks(pool, 0);

	/* Only those that joined are waited for: on a busy host the others may wake much later. */
	uint64_t idle_since = clock_ns(CLOCK_MONOTONIC);
	pthread_mutex_lock(&pool->lock);
	pool->is_open = false;
	while (pool->joined)
		pthread_cond_wait(&pool->work_done, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
	pool->waited_ns += clock_ns(CLOCK_MONOTONIC) - idle_since;
}

static void book(struct pool *pool, struct phase_cost cost)
{
	FOR_EACH_IN (struct phase_cost, row, pool->costs) {
		if (row->worker == cost.worker && g_str_equal(row->phase, cost.phase)) {
			row->activations += cost.activations;
			row->active_ns += cost.active_ns;
			row->objects += cost.objects;
			row->bytes = MAX(row->bytes, cost.bytes);
			return;
		}
	}
	g_array_append_val(pool->costs, cost);
}

void pool_enter_phase(struct pool *pool, const char *phase)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	/* Worker 0 also runs the code between loops, so all but its waits counts as active. */
	struct phase_cost *own = &pool->workers[0].cost;
	own->active_ns = now - pool->phase_start_ns - pool->waited_ns;
	own->activations = MAX(own->activations, 1);
	own->bytes = big_array_total();
	for (unsigned i = 0; i < pool->count; i++) {
		struct phase_cost *cost = &pool->workers[i].cost;
		cost->phase = pool->phase;
		cost->worker = i;
		if (cost->phase && cost->activations)
			book(pool, *cost);
		*cost = (struct phase_cost){0};
	}
	pool->phase = phase;
	pool->phase_start_ns = now;
	pool->waited_ns = 0;
}

void pool_count_objects(struct pool *pool, unsigned worker, uint64_t objects)
{
	pool->workers[worker].cost.objects += objects;
}

GArray *pool_take_costs(struct pool *pool)
{
	pool_enter_phase(pool, NULL);
	GArray *costs = pool->costs;
	pool->costs = ARRAY_OF(struct phase_cost);
	return costs;
}
