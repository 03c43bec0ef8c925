/*
 * What a run knows besides its censuses: its target, its suspects and their paths, and how it
 * ended. run/ fills these structs, and report/folder/ writes them as run.json and holders.json.
 */
#pragma once

#include "census/growth.h"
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

struct findings *findings_create(const struct analysis *analysis);
void findings_destroy(struct findings *findings);
DEFINE_CLEANUP(findings)

struct run {
	uint64_t started_ns, ended_ns; /* on the wall clock */
	uint64_t elapsed_ns;           /* at the end */
	struct source_process target;  /* only its name and id, until it has been reached */
	struct findings *findings;     /* of the latest census; NULL before the first */
	GArray *suspects;              /* struct suspect, the fastest first; it owns their texts */
	struct ending ending;
};

struct run *run_create(void);
void run_destroy(struct run *run);
void run_set_target(struct run *run, const struct source_process *target);

/* The paths that hold a run's largest keys and its suspects, as of one sample. */
struct run_holders {
	uint64_t sample, elapsed_ns;
	GArray *keys; /* struct key_holders */
};

struct key_holders {
	char *key;
	struct paths *paths;
	uint64_t retained;
	bool is_suspect;
};

struct run_holders *run_holders_create(uint64_t sample, uint64_t elapsed_ns);
void run_holders_destroy(struct run_holders *holders);

/* NULL if that key's paths were not kept, or `holders` is NULL. */
const struct paths *run_holders_paths(const struct run_holders *holders, const char *key);
