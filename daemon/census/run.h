/*
 * What a run knows besides its censuses: its target, its suspects and their paths, and how it
 * ended. run/ fills these structs, and report/folder/ writes them as run.json and holders.json.
 */
#pragma once

#include "census/growth.h"
#include "census/memory_rows.h"
#include "holders/paths.h"

enum ending_cause {
	ENDING_NONE, /* it goes on */
	ENDING_COUNT,
	ENDING_DURATION,
	ENDING_INTERRUPTED,
	ENDING_TARGET,
	ENDING_ERROR,
};

struct ending {
	enum ending_cause cause;
	struct source_ending target;
	const GError *error;
};

/* A clause, such as "the target exited with status 0". Free it with g_free(). */
char *ending_text(const struct ending *ending);

struct run_module {
	char *path, *build_id;
	bool is_program, has_debug_info;
};

/* An empty list of struct run_module, which owns their texts. */
GArray *run_modules_create(void);

/* What an analysis says besides its census, in a form that outlives it. */
struct findings {
	GArray *modules; /* struct run_module */
	GArray *notes;   /* struct note */
};

struct findings *findings_create(void);

/* Adds the modules and the notes that it does not have yet. */
void findings_add(struct findings *findings, const struct analysis *analysis);
void findings_destroy(struct findings *findings);
DEFINE_CLEANUP(findings)

enum {
	SUSPECT_PIDS = 8
};

/* A key, or a row of the memory, that grows steadily. It owns its texts. */
struct suspect {
	struct trend trend;
	enum memory_part part; /* of a row */

	char *holder; /* the path on which a key grows; NULL until that is known */
	bool is_doubtful;
	char *fields; /* of that path, and how much of them is its container: see path_text_fields()
		       */
	size_t container;
	unsigned leak; /* from 1, the fastest first; the keys of one leak share it */

	/* Where it grows. */
	char *process_name;
	unsigned process_count;
	uint32_t pids[SUSPECT_PIDS];
	bool is_alike;  /* no process grows twice as fast as another */
	bool has_ended; /* it is of a process that is gone */
};

/* An empty list of them, and the way to add a copy of one. */
GArray *suspect_list_create(void);
struct suspect *suspect_list_add(GArray *list, const struct suspect *suspect);

struct run {
	uint64_t started_ns, ended_ns;      /* on the wall clock */
	uint64_t elapsed_ns;                /* at the end */
	struct source_process target;       /* only its name and id, until it has been reached */
	struct findings *findings;          /* of the latest census; NULL before the first */
	GArray *suspects, *memory_suspects; /* struct suspect, the fastest first */
	char *verdict;         /* sentences, each on a line; NULL before the first census */
	uint64_t memory_limit; /* of the target's cgroup; 0 for none */
	struct ending ending;
};

struct run *run_create(void);
void run_destroy(struct run *run);
void run_set_target(struct run *run, const struct source_process *target);

/* The paths that hold a run's largest keys and its suspects, as of one sample. */
struct run_holders {
	uint64_t sample, elapsed_ns;
	GArray *keys;    /* struct key_holders */
	char *flaw;      /* why that sample is partial, or NULL */
	GArray *outline; /* struct outline_node, of one process; or NULL */
	uint32_t outline_pid;
};

struct key_holders {
	char *key;
	struct paths *paths;
	uint64_t retained;
	bool is_suspect;
};

struct run_holders *run_holders_create(uint64_t sample, uint64_t elapsed_ns);
void run_holders_destroy(struct run_holders *holders);
DEFINE_CLEANUP(run_holders)

/* NULL if that key's paths were not kept. */
const struct key_holders *run_holders_find(const struct run_holders *holders, const char *key);

/* Adds another process's paths of a key, and keeps the `limit` largest, or all for 0. */
void run_holders_add(struct run_holders *holders, const struct key_holders *more, unsigned limit);
