/*
 * Where images come from: a stub, near or far, or a file. Calls block, with time limits, and belong
 * to one thread at a time; only source_cancel() may come from another.
 */
#pragma once

#include "base/error.h"
#include "image/image.h"
#include "image/plan.h"

enum pause_method {
	PAUSE_AUTO,
	PAUSE_FORK,
	PAUSE_COPY
};

struct source_options {
	enum pause_method pause;
	uint64_t max_pause_ns;
	const char *via, *stub_path, *psk_file;
	const char *const *debug_paths;
	unsigned jobs;    /* threads that may copy pages; 0: one for each processor */
	bool outside;     /* use the outside stub even if there is one inside */
	bool wants_spans; /* from the first source_get_status() on */
	/* Called by the capturing thread as pages arrive; may be NULL. */
	void (*progress)(void *context, uint64_t bytes, uint64_t expected_bytes);
	void *progress_context;
};

struct source_process {
	uint32_t pid;
	char *name, *host;
	char **command;
	bool is_live; /* not a file */
	bool stub_inside;
};

struct source_status {
	uint64_t rss, monotonic_ns, memory_limit, headroom;
};

struct source_ending {
	bool exited, out_of_memory;
	unsigned exit_code, signal; /* with neither `exited` nor a signal, the cause is unknown */
};

struct source_event {
	enum {
		SOURCE_MARK,
		SOURCE_CENSUS_WANTED,
		SOURCE_EXEC,
		SOURCE_ENDED
	} kind;
	char *label; /* the caller frees it */
	uint64_t monotonic_ns, ticket;
	struct source_ending ending;
};

struct source;

/* `word` is what the user gave as a TARGET or SOURCE. The options must outlive the source. */
MUST_CHECK struct source *source_open(const char *word, const struct source_options *options,
				      GError **error);
/* The same for a TARGET, where a file of that name does not count. */
MUST_CHECK struct source *source_open_target(const char *word, const struct source_options *options,
					     GError **error);
void source_destroy(struct source *source);
DEFINE_CLEANUP(source)

const struct source_process *source_process(const struct source *source);

/* The modules as last seen, with their files, for making a plan. Valid until the next call. */
MUST_CHECK const GPtrArray *source_modules(struct source *source, GError **error);

/* Fills and seals the image, whose modules the source must outlive. `ticket`: an event's, or 0. */
MUST_CHECK bool source_capture(struct source *source, const struct plan *plan, uint64_t ticket,
			       struct image *image, GError **error);

MUST_CHECK bool source_get_status(struct source *source, struct source_status *status,
				  GError **error);

/* Reads a live target's memory while it runs. If the link is at fault, the next call says so. */
MUST_CHECK bool source_peek(struct source *source, target_addr address, void *into, size_t size);

/*
 * Between calls, this descriptor becomes readable when there may be an event; -1 for a file. Events
 * that came during a call are queued, so ask after each call too.
 */
int source_event_fd(const struct source *source);

/* False if there is no event now, or, with the error set, if there will be none again. */
MUST_CHECK bool source_next_event(struct source *source, struct source_event *event,
				  GError **error);

/* The records of proto/trace.h that have come since the last call, or NULL. */
GByteArray *source_take_spans(struct source *source);

/*
 * Lets a program go on that waits for a sample, whether or not that was taken. `ticket` is an
 * event's, or 0 for a command that waits before main.
 */
void source_proceed(struct source *source, uint64_t ticket);

/*
 * After ERROR_LINK_LOST: one try to reach the same process again. ERROR_TARGET_GONE if it has
 * ended. The descriptor for events stays the same.
 */
MUST_CHECK bool source_reconnect(struct source *source, GError **error);

/* Makes the call in progress, and all later ones, fail with ERROR_CANCELLED. */
void source_cancel(struct source *source);
