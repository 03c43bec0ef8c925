/*
 * Tasks live in a table of our own, and a handle is a slot with a serial number, so a stale one
 * harms nothing. The program hands a task from thread to thread by its own means, which order the
 * plain fields. The atomic ones are those that another task's thread may touch.
 */
#include "stub/spans/call_stack.h"
#include "stub/spans/span_clock.h"
#include "stub/spans/spans.h"

enum {
	MAX_TASKS = 1 << 16,
	/* New tasks go round a part of the table, which doubles when it is crowded. */
	FIRST_PART = 1 << 10,
	CROWDED_AFTER = 32,
	MAX_PROBES = 1024,
};

/* What `parent` holds if not a handle. */
enum {
	NOT_AWAITED,
	FINISHED_UNAWAITED,
	CREDITED
};

struct task {
	_Atomic uint64_t handle; /* it stays after the finish, for a parent that waits late */
	atomic_bool is_live, is_running, is_estimate;
	const struct site *_Atomic site;
	uint64_t created_ns, self_ns;
	_Atomic uint64_t total_ns, amount, parent;
	/* How much of the total passed within turns of the task `host`, which so has it already. */
	_Atomic uint64_t host, hosted_ns;
};

static struct task tasks[MAX_TASKS];
static _Atomic uint64_t serial;
static atomic_uint doublings;

static struct task *find(heapcensus_task handle)
{
	struct task *task = &tasks[handle % MAX_TASKS];
	return handle && task->handle == handle ? task : NULL;
}

static struct task *find_live(heapcensus_task handle)
{
	struct task *task = find(handle);
	return task && task->is_live ? task : NULL;
}

/* For a handle that the program says is live. */
static struct task *expect(heapcensus_task handle)
{
	struct task *task = find_live(handle);
	if (handle && !task)
		thread_buffers_errors++;
	return task;
}

static struct task *claim(void)
{
	for (unsigned probes = 1; probes <= MAX_PROBES; probes++) {
		unsigned doubled = doublings, part = (unsigned)FIRST_PART << doubled;
		/* An odd stride visits every slot, and steps out of a run of old tasks. */
		uint64_t number = ++serial, slot = number * UINT64_C(40503) % part;
		if (!atomic_exchange(&tasks[slot].is_live, true)) {
			tasks[slot].handle = SPANS_TASK_BIT | number * MAX_TASKS | slot;
			return &tasks[slot];
		}
		if (probes % CROWDED_AFTER == 0 && part < MAX_TASKS)
			atomic_compare_exchange_strong(&doublings, &doubled, doubled + 1);
	}
	thread_buffers_untimed++;
	return NULL;
}

static heapcensus_task create(const struct site *site, const void *caller)
{
	struct task *task = LOAD(site->is_on) && spans_is_due(site) ? claim() : NULL;
	if (!task)
		return 0;
	spans_take_census(site, "before ");
	struct thread_buffer *buffer = site->has_stack ? thread_buffers_enter() : NULL;
	if (buffer) {
		call_stack_note(buffer, task->handle, caller);
		thread_buffers_leave(buffer);
	}
	STORE(task->site, site);
	STORE(task->is_running, false);
	STORE(task->is_estimate, false);
	STORE(task->total_ns, 0);
	STORE(task->amount, 0);
	STORE(task->parent, NOT_AWAITED);
	STORE(task->host, 0);
	task->self_ns = 0;
	task->created_ns = span_clock_now();
	return task->handle;
}

heapcensus_task heapcensus_task_create_at(struct heapcensus_site *site)
{
	return create(sites_resolve(site, true), __builtin_return_address(0));
}

heapcensus_task heapcensus_task_create(const char *category, const char *name)
{
	struct heapcensus_site place = {.category = category, .name = name};
	return create(sites_find(&place, true), NULL);
}

void heapcensus_task_run(heapcensus_task task)
{
	struct task *entry = expect(task);
	struct thread_buffer *buffer = entry ? thread_buffers_enter() : NULL;
	if (!buffer)
		return;
	struct thread_buffer_frame *frame = NULL;
	if (atomic_exchange(&entry->is_running, true))
		thread_buffers_errors++;
	else
		frame = spans_push(buffer, entry->site, task);
	if (frame)
		frame->begin_ns = span_clock_now();
	thread_buffers_leave(buffer);
}

static void note_host(struct task *task, uint64_t host, uint64_t ns)
{
	if (task->host == host) {
		task->hosted_ns += ns;
	} else if (!task->host || task->host != task->parent) {
		task->host = host;
		task->hosted_ns = ns;
	}
}

static void end_turn(struct thread_buffer *buffer, struct task *task, uint64_t now_ns)
{
	const struct thread_buffer_frame *frame = spans_find(buffer, task->handle);
	task->is_running = false;
	if (!frame) {
		thread_buffers_errors++;
		return;
	}
	uint64_t turn_ns = span_clock_between(frame->begin_ns, now_ns);
	uint64_t self_ns = turn_ns - frame->children_ns;
	task->self_ns += self_ns;
	task->total_ns += turn_ns;
	if (frame->is_estimate)
		task->is_estimate = true;
	spans_pop(buffer, frame, self_ns * frame->site->every + frame->children_ns);
	for (uint32_t depth = buffer->depth; depth--;) {
		if (buffer->frames[depth].id & SPANS_TASK_BIT) {
			note_host(task, buffer->frames[depth].id, turn_ns);
			break;
		}
	}
	thread_buffers_put_interval(
		buffer, TRACE_TURN, task->site,
		(struct trace_interval){task->handle, frame->begin_ns, turn_ns, 0});
}

/* Adds a finished child's time to its parent's, but for what passed in the parent's own turns. */
static void credit(heapcensus_task parent_handle, heapcensus_task child_handle)
{
	struct task *parent = find_live(parent_handle);
	const struct task *child = &tasks[child_handle % MAX_TASKS];
	uint64_t total_ns = child->total_ns, host = child->host, hosted_ns = child->hosted_ns;
	const struct site *site = child->site;
	if (!parent || child->handle != child_handle)
		return;
	if (host == parent_handle)
		total_ns -= MIN(hosted_ns, total_ns);
	else if (host)
		note_host(parent, host, hosted_ns);
	parent->total_ns += total_ns * site->every;
	if (site->every > 1)
		parent->is_estimate = true;
}

/* Whichever comes second, the wait or the child's finish, gives the credit. */
static void await(heapcensus_task parent, heapcensus_task child_handle)
{
	struct task *child = find(child_handle);
	uint64_t seen = NOT_AWAITED;
	if (!child || child_handle == parent)
		thread_buffers_errors++;
	else if (!atomic_compare_exchange_strong(&child->parent, &seen, parent) &&
		 seen == FINISHED_UNAWAITED &&
		 atomic_compare_exchange_strong(&child->parent, &seen, CREDITED))
		credit(parent, child_handle);
}

void heapcensus_task_pause(heapcensus_task task, heapcensus_task child)
{
	struct task *entry = expect(task);
	struct thread_buffer *buffer = entry ? thread_buffers_enter() : NULL;
	if (!buffer)
		return;
	/* A task that is paused already may wait for a further child. */
	if (entry->is_running || !child)
		end_turn(buffer, entry, span_clock_now());
	thread_buffers_leave(buffer);
	if (child)
		await(task, child);
}

static void book(struct thread_buffer *buffer, struct task *task)
{
	const struct site *site = task->site;
	uint64_t now_ns = span_clock_now(), wall_ns = span_clock_between(task->created_ns, now_ns);
	if (task->is_running)
		end_turn(buffer, task, now_ns);
	if (wall_ns < site->min_ns)
		return;
	thread_buffers_book(buffer, site,
			    (const uint64_t[SUMS]){[SUM_COUNT] = 1,
						   [SUM_SELF] = task->self_ns,
						   [SUM_TOTAL] = task->total_ns,
						   [SUM_WALL] = wall_ns,
						   [SUM_AMOUNT] = task->amount,
						   [SUM_ESTIMATES] = task->is_estimate});
	thread_buffers_put_interval(
		buffer, TRACE_TASK, site,
		(struct trace_interval){task->handle, task->created_ns, wall_ns, task->amount});
}

void heapcensus_task_finish(heapcensus_task task)
{
	struct task *entry = expect(task);
	if (!entry)
		return;
	const struct site *site = entry->site;
	struct thread_buffer *buffer = thread_buffers_enter();
	if (buffer) {
		book(buffer, entry);
		thread_buffers_leave(buffer);
	}
	uint64_t parent = NOT_AWAITED;
	if (!atomic_compare_exchange_strong(&entry->parent, &parent, FINISHED_UNAWAITED))
		credit(parent, task);
	entry->is_live = false;
	spans_take_census(site, "after ");
}

bool tasks_count(heapcensus_task handle, uint64_t amount)
{
	struct task *task = find_live(handle);
	if (task)
		task->amount += amount;
	return task;
}
