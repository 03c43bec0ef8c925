/* The forest's patterns, counted and put in words. */
#pragma once

#include "holders/forest.h"

struct amount {
	uint64_t total, count;
};

static inline void amount_add(struct amount *sum, struct amount amount)
{
	sum->total += amount.total;
	sum->count += amount.count;
}

/* How many of the selected objects have each pattern. */
struct tally {
	const struct forest *forest;
	const uint8_t *selected;
	unsigned workers;
	struct tally_row **rows; /* by worker, then by pattern */
};

/* `selected` has a byte per object, not 0 for those to count; or it is NULL, for all. */
struct tally *tally_create(const struct forest *forest, struct pool *pool, const uint8_t *selected);
void tally_destroy(struct tally *tally);
DEFINE_CLEANUP(tally)

struct path_step {
	char *text;
	bool is_repeated;     /* any number of times, or not at all */
	bool is_conservative; /* of the pointer that leads on from here */
};

struct path {
	unsigned root_kind;
	GArray *steps; /* struct path_step: the root first, and last the objects' key */
	char *text;    /* all of them in one line */
	struct amount amount;
};

struct paths {
	GPtrArray *list; /* struct path *: the largest total first, then by text */
	size_t count;    /* of all paths, also those past the limit */
	struct amount sum, lost, by_evidence[EVIDENCE_COUNT];
};

#define PATHS_ARROW "→"
#define PATHS_CONSERVATIVE_ARROW "~>"
#define PATHS_REPEATED " (repeated)"

/*
 * The paths to the tally's objects of that type, or to all of them for NULL. If there are more than
 * `limit`, which may be 0 for no limit, the slight ones of each root become one, with no middle,
 * and only that many are listed.
 */
struct paths *paths_create(const struct tally *tally, const char *type, unsigned limit);
void paths_destroy(struct paths *paths);
DEFINE_CLEANUP(paths)

/* The field or root through which a pattern's list or tree is entered. Free it with g_free(). */
char *paths_holder_of(const struct forest *forest, pattern_id pattern);
const char *paths_root_of(const struct forest *forest, pattern_id pattern);
