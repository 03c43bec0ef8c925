#include "stub/spans/outlet.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>

#include "stub/inside/bell.h"
#include "stub/inside/futex.h"
#include "stub/spans/collector.h"
#include "stub/spans/span_clock.h"
#include "stub/spans/thread_buffers.h"
#include "stub/spans/trace_file.h"

#define PERIOD (50 * MILLISECONDS)
/* How often a file hears of open spans, in case of a crash. A daemon does at each sample. */
#define OPEN_PERIOD SECONDS
/* How long a daemon may take to make room: in passing, and when someone waits for the spans. */
#define SHORT_PATIENCE (20 * MILLISECONDS)
#define LONG_PATIENCE SECONDS
#define FLUSH_PATIENCE (2 * SECONDS)

enum {
	/* A socket stops polling as writable when it is a quarter full, so the last totals fit. */
	SPARE_BATCHES = 2
};

static struct channel *_Atomic subscriber;
static unsigned spare_batches;
static uint64_t due, open_due, deadline;
static atomic_uint flushes_wanted, flushes_done;
static atomic_bool was_complete;

static int milliseconds_until(uint64_t time)
{
	return (int)howmany(span_clock_between(clock_now(), time), MILLISECONDS);
}

/* A socket that polls as writable takes a batch at once, so a busy daemon is not dropped. */
static bool has_room(void)
{
	struct channel *channel = subscriber;
	if (!channel || channel->broken)
		return true;
	struct pollfd socket = {channel->output, POLLOUT, 0};
	if (poll(&socket, 1, milliseconds_until(deadline)) > 0)
		return true;
	if (!spare_batches)
		return false;
	spare_batches--;
	return true;
}

static void take(const void *batch, size_t size)
{
	trace_file_write(batch, size);
	Wire__Event event = WIRE__EVENT__INIT;
	event.kind = WIRE__EVENT__KIND__SPANS;
	event.spans = (ProtobufCBinaryData){size, (uint8_t *)batch};
	if (subscriber)
		channel_send_event(subscriber, &event);
}

static bool is_wanted(void)
{
	return subscriber || trace_file_is_open();
}

static bool send_all(uint64_t patience, bool wants_open)
{
	if (!is_wanted() || !sites_count())
		return true;
	deadline = clock_now() + patience;
	span_clock_adjust();
	bool has_file = trace_file_is_open();
	struct collector_sink sink = {
		has_room, take, .wants_open = wants_open || (has_file && clock_now() >= open_due),
		.drops_events = has_file && trace_file_is_full()};
	if (sink.wants_open)
		open_due = clock_now() + OPEN_PERIOD;
	bool is_complete = collector_run(&sink);
	due = clock_now() + PERIOD;
	return is_complete;
}

/* With nobody to keep it in step, the counter would drift. */
static void set_switches(void)
{
	sites_set_default(is_wanted());
	if (!is_wanted())
		span_clock_scale = NULL;
}

void outlet_subscribe(struct channel *channel)
{
	if (!subscriber) {
		subscriber = channel;
		collector_restart();
		set_switches();
	}
	if (subscriber == channel)
		send_all(LONG_PATIENCE, true);
}

void outlet_forget(const struct channel *channel)
{
	if (subscriber == channel)
		subscriber = NULL;
	set_switches();
}

int outlet_timeout_ms(void)
{
	return is_wanted() && thread_buffers_at(0) ? milliseconds_until(due) : -1;
}

static void notice_file(void)
{
	if (trace_file_take_over())
		collector_restart();
	set_switches();
}

void outlet_attend(bool is_urgent)
{
	unsigned wanted = flushes_wanted;
	notice_file();
	if (wanted != flushes_done) {
		was_complete = send_all(LONG_PATIENCE, true);
		futex_set(&flushes_done, wanted);
	} else if (is_urgent || clock_now() >= due) {
		send_all(is_urgent ? LONG_PATIENCE : SHORT_PATIENCE, is_urgent);
	}
}

int outlet_flush(void)
{
	if (!is_wanted())
		return ENOTCONN;
	uint64_t limit = clock_now() + FLUSH_PATIENCE;
	unsigned number = ++flushes_wanted;
	bell_ring();
	for (unsigned done; (int)((done = flushes_done) - number) < 0;) {
		if (clock_now() >= limit)
			return ETIMEDOUT;
		futex_wait(&flushes_done, done, limit);
	}
	return was_complete ? 0 : ETIMEDOUT;
}

void outlet_add_mark(uint64_t monotonic_ns, const char *label)
{
	char bytes[2 * SITE_TEXT_SIZE];
	notice_file();
	trace_file_write(bytes, collector_encode(bytes, (struct trace_record){.kind = TRACE_MARK},
						 &monotonic_ns, sizeof(monotonic_ns),
						 (const char *const[]){label, NULL}));
}

void outlet_close(void)
{
	spare_batches = SPARE_BATCHES;
	send_all(SHORT_PATIENCE, true);
	spare_batches = 0;
	trace_file_finish();
	outlet_forget(subscriber);
}

static void forget_parent(void)
{
	outlet_forget(subscriber);
}

__attribute__((constructor(101))) static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_parent);
}
