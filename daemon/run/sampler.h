/*
 * The target's side of a run: samples, the program's events, and getting the target back when it is
 * lost. Its calls block, and belong to one thread at a time, but for sampler_cancel().
 */
#pragma once

#include "run/recorder.h"

enum sampler_state {
	SAMPLER_CONNECTED,
	SAMPLER_LINK_LOST,
	SAMPLER_TARGET_ENDED,
	SAMPLER_FAILED,
};

struct sample_request {
	char *label;      /* may be NULL */
	uint64_t ticket;  /* if the program waits for this sample */
	char *holders_of; /* a key whose paths the page wants; may be NULL */
};

struct sampler {
	const struct run_options *options;
	struct source_options source_options;
	struct progress *progress;
	struct source *source;
	struct analysis *analysis;
	struct recorder *recorder;

	enum sampler_state state;
	GError *trouble; /* why the link is lost, or what failed */
	struct source_ending ending;
	GQueue requests; /* struct sample_request *, from the program */
	bool has_more_events;
	bool has_snapshot;
	unsigned execs;
	struct source_status status; /* from just before the latest attempt; zero if unknown */
	int64_t clock_offset;        /* from the target's monotonic clock to ours */
	struct sample sample;        /* the latest attempt */

	GMutex cancel_lock; /* guards the next field, and replacing the source */
	bool is_cancelled;
};

MUST_CHECK struct sampler *sampler_create(const struct run_options *options, GError **error);
void sampler_destroy(struct sampler *sampler);
DEFINE_CLEANUP(sampler)

/* Takes over a source that was opened with the sampler's `source_options`. */
void sampler_start(struct sampler *sampler, struct source *source, struct recorder *recorder);

/* Lets go of the target, so that it waits for us no more. */
void sampler_stop(struct sampler *sampler);

/* Records an attempt at a sample, unless the target has ended or the call was cancelled. */
void sampler_take(struct sampler *sampler, const struct sample_request *request);

/* Records the program's marks, queues its requests, and notices its end. */
void sampler_read_events(struct sampler *sampler);

/* One try to get back a lost link or, for --follow, a target that has started again. */
void sampler_recover(struct sampler *sampler);

void sampler_cancel(struct sampler *sampler);

void sample_request_destroy(struct sample_request *request);
