/*
 * The shapes of paths. A step is a field, or a root; a pattern is a step and the key of the objects
 * that it leads to. All objects whose paths read alike share one pattern, and a step that only goes
 * on through a list or a tree leads back to the pattern that it came from.
 *
 * The numbers depend on which worker came first; the texts and the folding do not.
 */
#pragma once

#include "base/keys.h"
#include "graph/roots.h"

typedef uint32_t step_id, pattern_id;

enum {
	NO_PATTERN = 0,
	/* Beside the kinds of enum root_kind: the head of a structure that no root reaches. */
	ROOT_LOST = ROOT_UNCLAIMED + 1,
};

struct step {
	pattern_id from;  /* NO_PATTERN for a root */
	const char *text; /* ".next", "[]", "+8"; or the root's name */
	bool is_conservative;
	unsigned root_kind;
};

struct pattern {
	step_id step, root;
	key_id key;
	unsigned depth;
	bool is_elided; /* it stands for any way from the root to objects of this key */

	GPtrArray *loops; /* the texts of the fields that lead back here; or NULL */
	bool has_conservative_loop;
	pattern_id cycle_start; /* if the steps from there to here are taken again and again */
};

struct patterns;

struct patterns *patterns_create(void);
void patterns_destroy(struct patterns *patterns);

/* These two are for one thread at a time. The step's text is copied. */
step_id patterns_add_step(struct patterns *patterns, struct step step);

/* Where a step leads. `is_runtime` says that the objects are a runtime's. */
pattern_id patterns_follow(struct patterns *patterns, step_id step, key_id key, bool is_runtime);

/*
 * A random graph has nearly as many patterns as objects. Once there are too many, this has new
 * patterns leave out their middle. Call it where the set of patterns does not depend on the
 * workers.
 */
void patterns_limit(struct patterns *patterns);

/* One more than the highest pattern. */
pattern_id patterns_end(const struct patterns *patterns);
const struct pattern *patterns_at(const struct patterns *patterns, pattern_id pattern);
const struct step *patterns_step(const struct patterns *patterns, step_id step);

#define PATTERNS_ELLIPSIS "..."
