/* A way to group objects. To add a view, define one and give it a row in key_functions.c. */
#pragma once

#include "census/analysis.h"

enum {
	KEY_BATCH = 256
};

struct key_function {
	const char *name; /* for --by */
	/* Optional: makes the state for one census. It may run parallel loops. */
	void *(*create)(struct analysis *analysis);
	/*
	 * For any worker: the keys of up to KEY_BATCH objects, from `first` on. Those that no
	 * census counts may get any.
	 */
	void (*keys)(void *state, const struct analysis *analysis, unsigned worker, object_id first,
		     unsigned count, key_id *keys);
	void (*destroy)(void *state);
	bool needs_paths;
};

/* Ends with NULL. */
extern const struct key_function *const key_functions[];

extern const struct key_function by_type, by_type2, by_source;
