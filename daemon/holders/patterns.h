/*
 * The shapes of paths. A step is a field, or a root; a pattern is a step and the key of the objects
 * that it leads to. All objects whose paths read alike share one pattern, and a step that only goes
 * on through a list or a tree leads back to the pattern that it came from.
 *
 * The numbers depend on which worker came first; the texts and the folding do not.
 */
#pragma once

#include "base/keys.h"
#include "holders/root_names.h"

typedef uint32_t step_id, pattern_id;

enum {
	NO_PATTERN = 0,
};

struct step {
	pattern_id from;  /* NO_PATTERN for a root */
	const char *text; /* ".next", "[]", "+8"; or the root's name */
	bool is_conservative;
	uint32_t root_name; /* for a root, its index */
};

/* What the objects of a pattern are. */
struct members {
	key_id key; /* the plain one */
	enum {
		MEMBERS_TYPED,
		MEMBERS_RUNTIME,
		MEMBERS_UNTYPED,
	} kind;
};

struct pattern {
	step_id step, root;
	key_id key;
	bool is_untyped;
	bool is_mixed; /* a list of untyped objects, which goes on with other sizes than the key's
			*/
	unsigned depth;
	bool is_elided; /* it stands for any way from the root to objects of this key */
	bool is_cut;    /* it comes after such a one, for lack of room */

	GPtrArray *loops; /* the texts of the fields that lead back here; or NULL */
	bool has_conservative_loop;
	pattern_id cycle_start; /* if the steps from there to here are taken again and again */
};

struct patterns;

struct patterns *patterns_create(void);
void patterns_destroy(struct patterns *patterns);

/* These two are for one thread at a time. The step's text is copied. */
step_id patterns_add_step(struct patterns *patterns, struct step step);

/* Where a step leads. */
pattern_id patterns_follow(struct patterns *patterns, step_id step, struct members members);

/*
 * A random graph has nearly as many patterns as objects. If there are more than so many, this has
 * new patterns leave out their middle, and returns true. Call it where the set of patterns does not
 * depend on the workers.
 */
bool patterns_limit(struct patterns *patterns, pattern_id most);

/* One more than the highest pattern. */
pattern_id patterns_end(const struct patterns *patterns);
const struct pattern *patterns_at(const struct patterns *patterns, pattern_id pattern);
const struct step *patterns_step(const struct patterns *patterns, step_id step);

#define PATTERNS_ELLIPSIS "..."

enum {
	/* For the whole heap, and as many again for each key whose paths are asked for. */
	PATTERNS_ALLOWANCE = 1 << 16
};
