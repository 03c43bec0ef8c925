#include "stub/spans/collector.h"

#include <errno.h>
#include <string.h>

#include "stub/inside/marks.h"
#include "stub/spans/span_clock.h"
#include "stub/spans/spans.h"

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
	/* Enough for any record, with those for its site and thread before it. */
	STEP_SIZE = 4096,
	READ_TRIES = 64,
};

static const struct collector_sink *sink;
static uint64_t batch[COLLECTOR_BATCH_SIZE / sizeof(uint64_t)];
static size_t batch_size;
static const struct thread_buffer *batch_buffer;
static bool is_process_told, is_site_told[SITES_MAX];
static uint64_t dropped;
static uint32_t first_buffer;

size_t collector_encode(void *into, struct trace_record record, const void *fixed, size_t size,
			const char *const *texts)
{
	char *start = into, *end = start + sizeof(record);
	if (size)
		end = mempcpy(end, fixed, size);
	for (; texts && *texts; texts++)
		end = mempcpy(end, *texts, strlen(*texts) + 1);
	while ((end - start) % TRACE_ALIGNMENT)
		*end++ = '\0';
	record.size = (uint16_t)(end - start);
	memcpy(start, &record, sizeof(record));
	return record.size;
}

static void put(enum trace_kind kind, uint32_t subject, const void *fixed, size_t size,
		const char *const *texts)
{
	struct trace_record record = {.kind = kind, .subject = subject};
	batch_size += collector_encode((char *)batch + batch_size, record, fixed, size, texts);
}

static void send_batch(void)
{
	if (batch_size)
		sink->take(batch, batch_size);
	batch_size = 0;
	batch_buffer = NULL;
}

static bool make_room(void)
{
	if (batch_size + STEP_SIZE > sizeof(batch))
		send_batch();
	if (!batch_size && !sink->has_room())
		return false;
	if (!is_process_told) {
		char name[SITE_TEXT_SIZE];
		marks_copy_label(name, program_invocation_short_name);
		put(TRACE_PROCESS, (uint32_t)getpid(), NULL, 0, TEXTS(name));
		is_process_told = true;
	}
	return true;
}

static void tell_buffer(const struct thread_buffer *buffer)
{
	unsigned tid = buffer->tid;
	if (batch_buffer != buffer)
		put(TRACE_THREAD, tid, NULL, 0, TEXTS(tid ? buffer->name : "short-lived threads"));
	batch_buffer = buffer;
}

static void tell_site(uint32_t number)
{
	const struct site *site = sites_at(number);
	if (!site || is_site_told[number])
		return;
	put(TRACE_SITE, number, &(struct trace_site){site->every, site->is_task},
	    sizeof(struct trace_site),
	    TEXTS(site->category, site->name, site->unit, site->metadata));
	is_site_told[number] = true;
}

/* False if the thread is stopped in the middle of a change. */
static bool read_sums(struct thread_buffer_totals *totals, uint64_t sums[SUMS])
{
	for (int tries = 0; tries < READ_TRIES; tries++) {
		unsigned sequence = totals->sequence;
		for (int i = 0; i < SUMS; i++)
			sums[i] = totals->sums[i];
		if (sequence % 2 == 0 && sequence == totals->sequence)
			return true;
	}
	return false;
}

/* What is left of a time once that which was reported ahead is taken off. */
static uint64_t settle(uint64_t ns, uint64_t *ahead_ns)
{
	uint64_t settled_ns = MIN(ns, *ahead_ns);
	*ahead_ns -= settled_ns;
	return ns - settled_ns;
}

static void put_totals(struct thread_buffer_totals *totals, const struct site *site,
		       uint64_t sums[SUMS])
{
	for (int i = 0; i < SUMS; i++) {
		/* A sum that has fallen is owed by the next report. */
		sums[i] -= totals->reported[i];
		if (i == SUM_SELF && (int64_t)sums[i] < 0)
			sums[i] = 0;
		totals->reported[i] += sums[i];
	}
	/* A call that ends right now may leave its extremes to the neighbouring report. */
	uint64_t mean_ns = sums[SUM_TOTAL] / sums[SUM_COUNT];
	uint64_t min_ns = ~atomic_exchange(&totals->inverted_min_ns, 0);
	uint64_t max_ns = atomic_exchange(&totals->max_ns, 0);
	uint64_t total_ns = settle(sums[SUM_TOTAL], &totals->total_ahead_ns);
	struct trace_totals report = {.count = sums[SUM_COUNT],
				      .self_ns = settle(sums[SUM_SELF], &totals->self_ahead_ns),
				      .total_ns = total_ns,
				      .wall_ns = site->is_task ? sums[SUM_WALL] : total_ns,
				      .min_ns = MIN(min_ns, mean_ns),
				      .max_ns = MAX(max_ns, mean_ns),
				      .amount = sums[SUM_AMOUNT],
				      .is_estimate = site->every > 1 || sums[SUM_ESTIMATES]};
	put(TRACE_TOTALS, site->number, &report, sizeof(report), NULL);
}

static bool collect_totals(struct thread_buffer *buffer)
{
	for (uint32_t number = 0; number < buffer->site_limit; number++) {
		struct thread_buffer_totals *totals = &buffer->totals[number];
		uint64_t sums[SUMS];
		if (totals->sums[SUM_COUNT] == totals->reported[SUM_COUNT])
			continue;
		if (!make_room())
			return false;
		if (!read_sums(totals, sums))
			continue;
		tell_buffer(buffer);
		tell_site(number);
		put_totals(totals, sites_at(number), sums);
	}
	uint64_t so_far = buffer->dropped;
	dropped += so_far - buffer->reported_dropped;
	if (so_far != buffer->reported_dropped)
		buffer->reported_dropped = so_far;
	return true;
}

static void put_ahead(struct thread_buffer *buffer, uint32_t site, uint64_t self_ns,
		      uint64_t total_ns)
{
	struct thread_buffer_totals *totals = &buffer->totals[site];
	struct trace_totals report = {.self_ns = span_clock_between(totals->self_ahead_ns, self_ns),
				      .total_ns =
					      span_clock_between(totals->total_ahead_ns, total_ns)};
	report.wall_ns = report.total_ns;
	totals->self_ahead_ns += report.self_ns;
	totals->total_ahead_ns += report.total_ns;
	buffer->ahead_limit = MAX(buffer->ahead_limit, site + 1);
	if (report.self_ns || report.total_ns)
		put(TRACE_TOTALS, site, &report, sizeof(report), NULL);
}

/* After the totals, so that a span that ends in between is late, rather than counted twice. */
static bool collect_open(struct thread_buffer *buffer)
{
	static struct thread_buffer_frame frames[BUFFER_MAX_DEPTH];
	static struct trace_totals open[SITES_MAX];
	uint64_t now_ns = span_clock_now(), inner_ns = 0;
	uint32_t count = thread_buffers_copy_frames(buffer, frames);
	for (uint32_t i = 0; i < count; i++)
		open[frames[i].site->number] = (struct trace_totals){0};
	while (count--) {
		const struct thread_buffer_frame *frame = &frames[count];
		const struct site *site = frame->site;
		uint64_t total_ns = span_clock_between(frame->begin_ns, now_ns);
		uint64_t self_ns = span_clock_between(frame->children_ns + inner_ns, total_ns);
		inner_ns = total_ns;
		if (frame->id & SPANS_TASK_BIT || site->every > 1 || total_ns < site->min_ns)
			continue;
		if (!make_room())
			return false;
		tell_buffer(buffer);
		tell_site(site->number);
		/* A site may be open several times over. */
		struct trace_totals *sum = &open[site->number];
		put_ahead(buffer, site->number, sum->self_ns += self_ns, sum->total_ns += total_ns);
		struct trace_interval so_far = {frame->id, frame->begin_ns, total_ns,
						frame->amount};
		if (!sink->drops_events)
			put(TRACE_OPEN, site->number, &so_far, sizeof(so_far), NULL);
	}
	return true;
}

static void forget_open(struct thread_buffer *buffer)
{
	for (; buffer->ahead_limit; buffer->ahead_limit--) {
		struct thread_buffer_totals *totals = &buffer->totals[buffer->ahead_limit - 1];
		totals->self_ahead_ns = totals->total_ahead_ns = 0;
	}
}

static void copy_event(const struct thread_buffer *buffer, struct trace_record record, uint64_t at)
{
	tell_buffer(buffer);
	if (record.kind != TRACE_NOTE)
		tell_site(record.subject);
	for (size_t end = batch_size + record.size; batch_size < end; batch_size += sizeof(*batch))
		batch[batch_size / sizeof(*batch)] = buffer->ring[at++ % BUFFER_RING_WORDS];
}

static bool collect_events(struct thread_buffer *buffer)
{
	uint64_t at = buffer->read, end = buffer->written;
	if (at == end)
		return true;
	while (at < end && make_room()) {
		struct trace_record record;
		memcpy(&record, &buffer->ring[at % BUFFER_RING_WORDS], sizeof(record));
		/* The ring is in the memory of a program that may write anywhere. */
		bool is_sound = record.size >= sizeof(record) && record.size <= STEP_SIZE / 2 &&
				end - at <= BUFFER_RING_WORDS;
		if (is_sound && !sink->drops_events)
			copy_event(buffer, record, at);
		else
			dropped++;
		at = is_sound ? at + record.size / sizeof(*batch) : end;
	}
	buffer->read = at;
	return at >= end;
}

static bool collect_losses(void)
{
	if (!dropped && !thread_buffers_untimed && !thread_buffers_errors)
		return true;
	if (!make_room())
		return false;
	struct trace_losses losses = {dropped, atomic_exchange(&thread_buffers_untimed, 0),
				      atomic_exchange(&thread_buffers_errors, 0)};
	put(TRACE_LOSSES, 0, &losses, sizeof(losses), NULL);
	dropped = 0;
	return true;
}

static bool has_records(const struct thread_buffer *buffer)
{
	enum thread_buffer_state state = buffer->state;
	return state == BUFFER_IN_USE || state == BUFFER_ENDED;
}

/* The buffer of a thread that has ended is held meanwhile, so that it is empty when it is freed. */
static bool collect_rest(struct thread_buffer *buffer)
{
	enum thread_buffer_state state = buffer->state;
	bool has_ended = state == BUFFER_ENDED ||
			 (state == BUFFER_IN_USE && thread_buffers_is_orphan(buffer));
	if (!has_ended ||
	    !atomic_compare_exchange_strong(&buffer->state, &state, BUFFER_CHANGING_HANDS))
		return !has_records(buffer) || collect_events(buffer);
	bool is_empty = collect_totals(buffer) && collect_events(buffer);
	batch_buffer = NULL;
	if (is_empty)
		forget_open(buffer);
	buffer->state = is_empty ? BUFFER_FREE : BUFFER_ENDED;
	return is_empty;
}

static bool collect(void)
{
	uint32_t count = 0;
	for (struct thread_buffer *buffer; (buffer = thread_buffers_at(count)); count++) {
		if (has_records(buffer) && !collect_totals(buffer))
			return false;
		if (sink->wants_open && buffer->state == BUFFER_IN_USE && !collect_open(buffer))
			return false;
	}
	if (!collect_losses())
		return false;
	/* Each buffer has its turn at being first, for when there is not room for all. */
	first_buffer++;
	for (uint32_t i = 0; i < count; i++)
		if (!collect_rest(thread_buffers_at((first_buffer + i) % count)))
			return false;
	return collect_losses();
}

bool collector_run(const struct collector_sink *new_sink)
{
	sink = new_sink;
	batch_size = 0;
	batch_buffer = NULL;
	bool is_complete = collect();
	send_batch();
	return is_complete;
}

void collector_restart(void)
{
	is_process_told = false;
	memset(is_site_told, 0, sizeof(is_site_told));
}
