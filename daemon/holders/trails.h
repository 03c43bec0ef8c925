/*
 * The shapes of paths. A step is a field, or a root; a trail is a step and the key of the objects
 * that it leads to. All objects whose paths read alike share one trail, and a step that only goes
 * on through a list or a tree leads back to the trail that it came from.
 *
 * The numbers depend on which worker came first; the texts and the folding do not.
 */
#pragma once

#include "base/keys.h"
#include "graph/roots.h"

typedef uint32_t step_id, trail_id;

enum {
	NO_TRAIL = 0,
	/* Beside the kinds of enum root_kind: the head of a structure that no root reaches. */
	ROOT_LOST = ROOT_UNCLAIMED + 1,
};

struct step {
	trail_id from;    /* NO_TRAIL for a root */
	const char *text; /* ".next", "[]", "+8"; or the root's name */
	bool is_conservative;
	unsigned root_kind;
};

struct trail {
	step_id step, root;
	key_id key;
	unsigned depth;
	bool is_elided; /* it stands for any way from the root to objects of this key */

	GPtrArray *loops; /* the texts of the fields that lead back here; or NULL */
	bool has_conservative_loop;
	trail_id cycle_start; /* if the steps from there to here are taken again and again */
};

struct trails;

struct trails *trails_create(void);
void trails_destroy(struct trails *trails);

/* These two are for one thread at a time. The step's text is copied. */
step_id trails_add_step(struct trails *trails, struct step step);

/* Where a step leads. `is_runtime` says that the objects are a runtime's. */
trail_id trails_follow(struct trails *trails, step_id step, key_id key, bool is_runtime);

/*
 * A tangled heap has nearly as many shapes as objects. Once there are too many, this has new trails
 * leave out their middle. Call it where the set of trails does not depend on the workers.
 */
void trails_limit(struct trails *trails);

/* One more than the highest trail. */
trail_id trails_end(const struct trails *trails);
const struct trail *trails_at(const struct trails *trails, trail_id trail);
const struct step *trails_step(const struct trails *trails, step_id step);

#define TRAILS_ELLIPSIS "..."
