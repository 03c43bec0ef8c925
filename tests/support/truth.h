/* Scores names against what a program of tests/targets/typed/ recorded as it allocated. */
#pragma once

#include "census/analysis.h"

struct truth_score {
	uint64_t reachable_bytes, exact_bytes; /* the second is a part of the first */
	uint64_t objects, wrong_objects;       /* a vague name is not a wrong one */
	/* For each pair that differs, "TRUTH -> KEY", and how many objects have it. */
	GHashTable *misses;
};

/* Fails if the record cannot be read. The caller destroys `misses`. */
MUST_CHECK bool truth_score(const struct analysis *analysis, const char *record_path,
			    struct truth_score *score, GError **error);

/* A line for each miss, in order. Free it with g_free(). */
char *truth_list_misses(const struct truth_score *score);
