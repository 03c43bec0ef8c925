/*
 * A buffer is what one thread records into: its open spans, its totals per site, and a ring of
 * events. The thread alone writes it, and the stub's thread reads behind it, so neither ever waits:
 * the ring is Lamport's single-producer queue, and each total has a sequence count (Boehm, "Can
 * seqlocks get along with programming language memory models?").
 */
#pragma once

#include "proto/trace.h"
#include "stub/spans/sites.h"

#define LOAD(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define STORE(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)
/* For a word with one writer. */
#define ADD(place, value) STORE(place, LOAD(place) + (value))

enum {
	BUFFER_MAX_DEPTH = 128,
	BUFFER_RING_WORDS = 1 << 15,
	BUFFER_NAME_SIZE = 16,
	BUFFER_NUMBER_BITS = 12,
};

enum thread_buffer_state {
	BUFFER_FREE,
	BUFFER_CHANGING_HANDS,
	BUFFER_IN_USE,
	BUFFER_ENDED, /* its thread is gone, but not all has been read */
};

/* An open span, or a task's turn. While `begin_ns` is 0 the rest may be changing. */
struct thread_buffer_frame {
	uint64_t id;
	const struct site *site;
	uint64_t begin_ns, children_ns, amount;
	bool is_estimate;
};

enum thread_buffer_sum {
	SUM_COUNT,
	SUM_SELF, /* it may fall, as sampled children are taken off by their estimate */
	SUM_TOTAL,
	SUM_WALL,
	SUM_AMOUNT,
	SUM_ESTIMATES,
	SUMS
};

struct thread_buffer_totals {
	atomic_uint sequence; /* odd during a change */
	uint32_t calls_to_skip;
	_Atomic uint64_t sums[SUMS];
	_Atomic uint64_t inverted_min_ns, max_ns; /* the reader resets both to 0 */

	/* The reader's: what it has reported of the sums, and ahead of them for open spans. */
	uint64_t reported[SUMS];
	uint64_t self_ahead_ns, total_ahead_ns;
};

struct thread_buffer {
	_Atomic enum thread_buffer_state state;
	atomic_uint tid; /* 0 if it holds the remains of several threads */
	char name[BUFFER_NAME_SIZE];
	uint32_t number, depth;
	atomic_bool is_busy; /* keeps a signal handler out */
	uint64_t serial;
	atomic_uint site_limit;
	_Atomic uint64_t written, dropped;
	struct thread_buffer_frame frames[BUFFER_MAX_DEPTH];

	_Atomic uint64_t read;
	uint64_t reported_dropped;
	uint32_t ahead_limit;
	_Alignas(64) struct thread_buffer_totals totals[SITES_MAX];
	uint64_t ring[BUFFER_RING_WORDS];
};

extern __thread struct thread_buffer *thread_buffers_own
	__attribute__((tls_model("initial-exec"), visibility("hidden")));
extern _Atomic uint64_t thread_buffers_untimed, thread_buffers_errors;

/* Gives this thread a buffer, or returns NULL. */
struct thread_buffer *thread_buffers_claim(void);

/* In the order of their numbers; NULL past the last. */
struct thread_buffer *thread_buffers_at(uint32_t number);

/* For the reader: copies the open frames, but for those that are changing. Returns how many. */
uint32_t thread_buffers_copy_frames(const struct thread_buffer *buffer,
				    struct thread_buffer_frame copies[BUFFER_MAX_DEPTH]);

/* For the reader: whether the buffer's thread has ended unnoticed. */
bool thread_buffers_is_orphan(const struct thread_buffer *buffer);

/* This thread's buffer, for a change that thread_buffers_leave() ends. NULL counts as an untimed
 * call. */
static inline struct thread_buffer *thread_buffers_enter(void)
{
	struct thread_buffer *buffer = thread_buffers_own ?: thread_buffers_claim();
	if (__builtin_expect(!buffer || LOAD(buffer->is_busy), 0)) {
		thread_buffers_untimed++;
		return NULL;
	}
	STORE(buffer->is_busy, true);
	atomic_signal_fence(memory_order_seq_cst);
	return buffer;
}

static inline void thread_buffers_leave(struct thread_buffer *buffer)
{
	atomic_signal_fence(memory_order_seq_cst);
	STORE(buffer->is_busy, false);
}

/* Adds a record with these words after its header, or counts it as dropped. */
static inline void thread_buffers_put(struct thread_buffer *buffer, enum trace_kind kind,
				      uint32_t subject, const uint64_t *words, size_t count)
{
	uint64_t at = LOAD(buffer->written);
	if (at + count - atomic_load_explicit(&buffer->read, memory_order_acquire) >=
	    BUFFER_RING_WORDS) {
		ADD(buffer->dropped, 1);
		return;
	}
	struct trace_record record = {kind, (uint16_t)((count + 1) * sizeof(*words)), subject};
	__builtin_memcpy(&buffer->ring[at++ % BUFFER_RING_WORDS], &record, sizeof(record));
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		buffer->ring[at++ % BUFFER_RING_WORDS] = words[i];
	atomic_store_explicit(&buffer->written, at, memory_order_release);
}

static inline void thread_buffers_put_interval(struct thread_buffer *buffer, enum trace_kind kind,
					       const struct site *site,
					       struct trace_interval interval)
{
	const uint64_t words[] = {interval.id, interval.begin_ns, interval.duration_ns,
				  interval.amount};
	thread_buffers_put(buffer, kind, site->number, words, COUNT_OF(words));
}

/* Adds one call to the site's totals, as many times as it stands for. */
static inline void thread_buffers_book(struct thread_buffer *buffer, const struct site *site,
				       const uint64_t call[SUMS])
{
	struct thread_buffer_totals *totals = &buffer->totals[site->number];
	uint64_t every = site->every;
	unsigned sequence = LOAD(totals->sequence);
	if (site->number >= LOAD(buffer->site_limit))
		STORE(buffer->site_limit, site->number + 1);
	STORE(totals->sequence, sequence + 1);
#pragma GCC unroll 8
	for (int i = 0; i < SUMS; i++)
		atomic_store_explicit(&totals->sums[i], LOAD(totals->sums[i]) + call[i] * every,
				      memory_order_release);
	if (~call[SUM_TOTAL] > LOAD(totals->inverted_min_ns))
		STORE(totals->inverted_min_ns, ~call[SUM_TOTAL]);
	if (call[SUM_TOTAL] > LOAD(totals->max_ns))
		STORE(totals->max_ns, call[SUM_TOTAL]);
	atomic_store_explicit(&totals->sequence, sequence + 2, memory_order_release);
}
