#include "stub/spans/spans.h"

#include <errno.h>
#include <string.h>

#include "stub/spans/call_stack.h"
#include "stub/spans/span_clock.h"

enum {
	MAX_NOTE_VALUE = 1023
};

static inline bool is_due(const struct site *site)
{
	if (!LOAD(site->is_ready)) {
		thread_buffers_untimed++;
		return false;
	}
	struct thread_buffer *buffer =
		site->every > 1 ? thread_buffers_own ?: thread_buffers_claim() : NULL;
	if (!buffer)
		return true;
	uint32_t *calls_to_skip = &buffer->totals[site->number].calls_to_skip;
	/* Buffers begin at different calls, or threads that make few would all be overrated. */
	if (*calls_to_skip == 0)
		*calls_to_skip = 1 + buffer->number % site->every;
	if (--*calls_to_skip)
		return false;
	*calls_to_skip = site->every;
	return true;
}

bool spans_is_due(const struct site *site)
{
	return is_due(site);
}

void spans_take_census(const struct site *site, const char *when)
{
	if (!site->has_census)
		return;
	char label[2 * SITE_TEXT_SIZE];
	size_t length = strlen(when);
	memcpy(label, when, length + 1);
	memcpy(label + length, site->name, SITE_TEXT_SIZE);
	int saved = errno;
	heapcensus_census(label);
	errno = saved;
}

static inline struct thread_buffer_frame *push(struct thread_buffer *buffer,
					       const struct site *site, uint64_t id)
{
	if (buffer->depth == BUFFER_MAX_DEPTH) {
		thread_buffers_untimed++;
		return NULL;
	}
	/* In this order for thread_buffers_copy_frames(); the processor keeps the order of stores.
	 */
	struct thread_buffer_frame *frame = &buffer->frames[buffer->depth];
	frame->begin_ns = 0;
	atomic_signal_fence(memory_order_seq_cst);
	*frame = (struct thread_buffer_frame){.id = id, .site = site};
	atomic_signal_fence(memory_order_seq_cst);
	buffer->depth++;
	return frame;
}

struct thread_buffer_frame *spans_push(struct thread_buffer *buffer, const struct site *site,
				       uint64_t id)
{
	return push(buffer, site, id);
}

static inline struct thread_buffer_frame *find(struct thread_buffer *buffer, uint64_t id)
{
	for (uint32_t depth = buffer->depth; depth--;)
		if (buffer->frames[depth].id == id)
			return &buffer->frames[depth];
	return NULL;
}

struct thread_buffer_frame *spans_find(struct thread_buffer *buffer, uint64_t id)
{
	return find(buffer, id);
}

static inline void pop(struct thread_buffer *buffer, const struct thread_buffer_frame *frame,
		       uint64_t charge_ns)
{
	uint32_t depth = (uint32_t)(frame - buffer->frames);
	if (depth + 1 != buffer->depth)
		thread_buffers_errors += buffer->depth - depth - 1;
	buffer->depth = depth;
	if (depth) {
		buffer->frames[depth - 1].children_ns += charge_ns;
		buffer->frames[depth - 1].is_estimate |= frame->site->every > 1;
	}
}

void spans_pop(struct thread_buffer *buffer, const struct thread_buffer_frame *frame,
	       uint64_t charge_ns)
{
	pop(buffer, frame, charge_ns);
}

static inline heapcensus_span begin(const struct site *site)
{
	if (!LOAD(site->is_on) || !is_due(site))
		return 0;
	if (site->has_census)
		spans_take_census(site, "before ");
	struct thread_buffer *buffer = thread_buffers_enter();
	if (!buffer)
		return 0;
	uint64_t id = ++buffer->serial << BUFFER_NUMBER_BITS | buffer->number;
	struct thread_buffer_frame *frame = push(buffer, site, id);
	if (frame)
		frame->begin_ns = span_clock_now();
	thread_buffers_leave(buffer);
	return frame ? id : 0;
}

heapcensus_span heapcensus_begin_at(struct heapcensus_site *site)
{
	return begin(sites_resolve(site, false));
}

heapcensus_span heapcensus_begin(const char *category, const char *name)
{
	return begin(
		sites_find(&(struct heapcensus_site){.category = category, .name = name}, false));
}

/* False if the call was too short to count. */
static inline bool close_span(struct thread_buffer *buffer, const struct thread_buffer_frame *frame,
			      uint64_t end_ns)
{
	const struct site *site = frame->site;
	uint64_t total_ns = span_clock_between(frame->begin_ns, end_ns);
	bool counts = total_ns >= site->min_ns;
	uint64_t self_ns = counts ? total_ns - frame->children_ns : 0;
	/* The children of the calls that were skipped have charged the outer span themselves. */
	pop(buffer, frame, self_ns * site->every + frame->children_ns);
	if (!counts)
		return false;
	thread_buffers_book(buffer, site,
			    (const uint64_t[SUMS]){[SUM_COUNT] = 1,
						   [SUM_SELF] = self_ns,
						   [SUM_TOTAL] = total_ns,
						   [SUM_WALL] = total_ns,
						   [SUM_AMOUNT] = frame->amount,
						   [SUM_ESTIMATES] = frame->is_estimate});
	return true;
}

void heapcensus_end(heapcensus_span span)
{
	struct thread_buffer *buffer = span ? thread_buffers_enter() : NULL;
	if (!buffer)
		return;
	uint64_t end_ns = span_clock_now();
	const struct thread_buffer_frame *frame = span & SPANS_TASK_BIT ? NULL : find(buffer, span);
	if (!frame) {
		thread_buffers_errors++;
		thread_buffers_leave(buffer);
		return;
	}
	const struct site *site = frame->site;
	bool counts = close_span(buffer, frame, end_ns);
	if (counts && site->has_stack)
		call_stack_note(buffer, span, __builtin_return_address(0));
	if (counts)
		thread_buffers_put_interval(
			buffer, TRACE_SPAN, site,
			(struct trace_interval){span, frame->begin_ns,
						span_clock_between(frame->begin_ns, end_ns),
						frame->amount});
	thread_buffers_leave(buffer);
	if (site->has_census)
		spans_take_census(site, "after ");
}

void spans_end_all(void)
{
	struct thread_buffer *buffer = thread_buffers_own;
	for (uint32_t depth = buffer ? buffer->depth : 0; depth--;) {
		uint64_t id = buffer->frames[depth].id;
		if (id & SPANS_TASK_BIT)
			heapcensus_task_finish(id);
		else
			heapcensus_end(id);
	}
}

void heapcensus_count(uint64_t span_or_task, uint64_t amount)
{
	struct thread_buffer_frame *frame = NULL;
	if (!span_or_task || (span_or_task & SPANS_TASK_BIT && tasks_count(span_or_task, amount)))
		return;
	if (thread_buffers_own)
		frame = find(thread_buffers_own, span_or_task);
	if (frame)
		frame->amount += amount;
	else
		thread_buffers_errors++;
}

void heapcensus_note(uint64_t span_or_task, const char *key, const char *value)
{
	struct thread_buffer *buffer = span_or_task && key && value ? thread_buffers_enter() : NULL;
	if (!buffer)
		return;
	uint64_t words[1 + (SITE_TEXT_SIZE + MAX_NOTE_VALUE + 1) / sizeof(uint64_t)] = {
		span_or_task};
	char *texts = (char *)&words[1];
	char *end = (char *)mempcpy(texts, key, strnlen(key, SITE_TEXT_SIZE - 1)) + 1;
	end = (char *)mempcpy(end, value, strnlen(value, MAX_NOTE_VALUE)) + 1;
	thread_buffers_put(buffer, TRACE_NOTE, 0, words,
			   1 + howmany((size_t)(end - texts), sizeof(*words)));
	thread_buffers_leave(buffer);
}
