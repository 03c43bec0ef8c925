/*
 * A lane is what one thread records into: its open spans, its totals per site, and a ring of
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
	LANE_MAX_DEPTH = 128,
	LANE_RING_WORDS = 1 << 15,
	LANE_NAME_SIZE = 16,
	LANE_NUMBER_BITS = 12,
};

enum lane_state {
	LANE_FREE,
	LANE_CHANGING_HANDS,
	LANE_IN_USE,
	LANE_ENDED, /* its thread is gone, but not all has been read */
};

/* An open span, or a task's turn. While `begin_ns` is 0 the rest may be changing. */
struct lane_frame {
	uint64_t id;
	const struct site *site;
	uint64_t begin_ns, children_ns, amount;
	bool is_estimate;
};

enum lane_sum {
	SUM_COUNT,
	SUM_SELF, /* it may fall, as sampled children are taken off by their estimate */
	SUM_TOTAL,
	SUM_WALL,
	SUM_AMOUNT,
	SUM_ESTIMATES,
	SUMS
};

struct lane_totals {
	atomic_uint sequence; /* odd during a change */
	uint32_t calls_to_skip;
	_Atomic uint64_t sums[SUMS];
	_Atomic uint64_t inverted_min_ns, max_ns; /* the reader resets both to 0 */

	/* The reader's: what it has reported of the sums, and ahead of them for open spans. */
	uint64_t reported[SUMS];
	uint64_t self_ahead_ns, total_ahead_ns;
};

struct lane {
	_Atomic enum lane_state state;
	atomic_uint tid; /* 0 if it holds the remains of several threads */
	char name[LANE_NAME_SIZE];
	uint32_t number, depth;
	atomic_bool is_busy; /* keeps a signal handler out */
	uint64_t serial;
	atomic_uint site_limit;
	_Atomic uint64_t written, dropped;
	struct lane_frame frames[LANE_MAX_DEPTH];

	_Atomic uint64_t read;
	uint64_t reported_dropped;
	uint32_t ahead_limit;
	_Alignas(64) struct lane_totals totals[SITES_MAX];
	uint64_t ring[LANE_RING_WORDS];
};

extern __thread struct lane *lanes_own
	__attribute__((tls_model("initial-exec"), visibility("hidden")));
extern _Atomic uint64_t lanes_untimed, lanes_errors;

/* Gives this thread a lane, or returns NULL. */
struct lane *lanes_claim(void);

/* In the order of their numbers; NULL past the last. */
struct lane *lanes_at(uint32_t number);

/* For the reader: copies the open frames, but for those that are changing. Returns how many. */
uint32_t lanes_copy_frames(const struct lane *lane, struct lane_frame copies[LANE_MAX_DEPTH]);

/* For the reader: whether the lane's thread has ended unnoticed. */
bool lanes_is_orphan(const struct lane *lane);

/* This thread's lane, for a change that lanes_leave() ends. NULL counts as an untimed call. */
static inline struct lane *lanes_enter(void)
{
	struct lane *lane = lanes_own ?: lanes_claim();
	if (__builtin_expect(!lane || LOAD(lane->is_busy), 0)) {
		lanes_untimed++;
		return NULL;
	}
	STORE(lane->is_busy, true);
	atomic_signal_fence(memory_order_seq_cst);
	return lane;
}

static inline void lanes_leave(struct lane *lane)
{
	atomic_signal_fence(memory_order_seq_cst);
	STORE(lane->is_busy, false);
}

/* Adds a record with these words after its header, or counts it as dropped. */
static inline void lanes_put(struct lane *lane, enum trace_kind kind, uint32_t subject,
			     const uint64_t *words, size_t count)
{
	uint64_t at = LOAD(lane->written);
	if (at + count - atomic_load_explicit(&lane->read, memory_order_acquire) >=
	    LANE_RING_WORDS) {
		ADD(lane->dropped, 1);
		return;
	}
	struct trace_record record = {kind, (uint16_t)((count + 1) * sizeof(*words)), subject};
	__builtin_memcpy(&lane->ring[at++ % LANE_RING_WORDS], &record, sizeof(record));
#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++)
		lane->ring[at++ % LANE_RING_WORDS] = words[i];
	atomic_store_explicit(&lane->written, at, memory_order_release);
}

static inline void lanes_put_interval(struct lane *lane, enum trace_kind kind,
				      const struct site *site, struct trace_interval interval)
{
	const uint64_t words[] = {interval.id, interval.begin_ns, interval.duration_ns,
				  interval.amount};
	lanes_put(lane, kind, site->number, words, COUNT_OF(words));
}

/* Adds one call to the site's totals, as many times as it stands for. */
static inline void lanes_book(struct lane *lane, const struct site *site, const uint64_t call[SUMS])
{
	struct lane_totals *totals = &lane->totals[site->number];
	uint64_t every = site->every;
	unsigned sequence = LOAD(totals->sequence);
	if (site->number >= LOAD(lane->site_limit))
		STORE(lane->site_limit, site->number + 1);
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
