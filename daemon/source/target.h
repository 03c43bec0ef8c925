/* How the user wants a target to be reached and paused, and what a source can tell of it. */
#pragma once

#include "image/image.h"
#include "image/plan.h"

struct source;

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
	unsigned jobs;                /* threads that may copy pages; 0: one for each processor */
	bool outside;                 /* use the outside stub even if there is one inside */
	bool tree;                    /* the target's descendants too */
	const struct source *service; /* for one of its processes: they share files, and are
					 cancelled together */
	bool wants_spans;             /* from the first source_get_status() on */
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
	bool is_service; /* this is its first process, or a cgroup, whose pid is 0 */
};

struct source_status {
	uint64_t rss, monotonic_ns, memory_limit, headroom;
	uint64_t own_bytes, descendants_bytes; /* of anonymous memory */
};

/* What to do with each process of a source. */
struct process_visitor {
	/* `is_first` is for the one process whose events the source tells. */
	bool (*visit)(void *context, struct source *process, bool is_first, GError **error);
	/* For a process of a service that is still there after its visit failed. */
	void (*skip)(void *context, const struct source_process *process, uint64_t rss,
		     const GError *cause);
	void *context;
};

struct source_ending {
	bool exited, out_of_memory;
	unsigned exit_code, signal; /* with neither `exited` nor a signal, the cause is unknown */
};

/*
 * Something that the target did. A program that asks for a census waits for it, and `ticket`
 * identifies that request, to source_capture() and source_proceed().
 */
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

static inline void source_process_release(struct source_process *process)
{
	g_free(process->name);
	g_free(process->host);
	g_strfreev(process->command);
}

static inline struct source_process source_process_copy(const struct source_process *process)
{
	struct source_process copy = *process;
	copy.name = g_strdup(process->name);
	copy.host = g_strdup(process->host);
	copy.command = g_strdupv(process->command);
	return copy;
}
