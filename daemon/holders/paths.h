/* The paths to a key's objects: a tally's patterns in words, merged where they read alike. */
#pragma once

#include "holders/path_text.h"
#include "holders/tally.h"

struct path {
	unsigned root_kind;
	GArray *steps;    /* struct path_step */
	char *text;       /* all of them in one line */
	bool is_doubtful; /* it may well be left over, or another root holds its objects too */
	struct amount amount;
};

struct paths {
	GPtrArray *list; /* struct path *: the largest total first, then by text */
	size_t count;    /* of all paths, also those past the limit */
	struct amount sum, lost, by_evidence[EVIDENCE_COUNT];
};

/*
 * The paths to the tally's objects of that type, or to all of them for NULL. If there are more than
 * `limit`, which may be 0 for no limit, the slight ones of each root become one, with no middle,
 * and only that many are listed. It needs the image's bytes.
 */
struct paths *paths_create(const struct tally *tally, const char *type, unsigned limit);
/* The same for some of a tally's rows, which it merges. */
struct paths *paths_of_rows(const struct pattern_map *map, GArray *rows, unsigned limit);

/* Adds another process's paths, and keeps the `limit` largest, or all for 0. `sum` may be NULL. */
struct paths *paths_add(struct paths *sum, const struct paths *more, unsigned limit);
void paths_destroy(struct paths *paths);
DEFINE_CLEANUP(paths)

/* Whether so many objects on one path, of which some have a second root, cast doubt on it. */
static inline bool paths_are_shared(uint64_t count, uint64_t shared)
{
	enum {
		FEWEST = 16
	};
	return shared >= FEWEST && shared >= count - shared;
}
