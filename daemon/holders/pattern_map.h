/*
 * Each object's pattern (patterns.h), found by going down the forest. It needs the image's bytes,
 * since they can decide what a field is called.
 */
#pragma once

#include "holders/forest.h"
#include "holders/patterns.h"

enum {
	PATTERN_LINK_WORDS = 16
};

/* What tells a list from a tree and a table from a struct, where there are no types. */
struct pattern_counts {
	uint32_t objects;
	uint32_t entries;                   /* of those, how many hang from another pattern's */
	uint32_t links[PATTERN_LINK_WORDS]; /* the others, by the word that they hang from */
};

struct pattern_map {
	const struct forest *forest;
	struct patterns *patterns;
	const pattern_id *of_object; /* for the objects of the forest */
	GArray *counts;              /* struct pattern_counts, by pattern */
	GArray *entries_by_step;     /* uint32_t */
	struct pattern_map_store *store;
};

struct pattern_map *pattern_map_create(const struct forest *forest);
void pattern_map_destroy(struct pattern_map *map);

/*
 * For an object whose pattern is cut: its pattern with the middle, if patterns_limit() leaves room.
 * `known` remembers the patterns of the objects above it, by their ids. Not while workers run.
 */
pattern_id pattern_map_retrace(struct pattern_map *map, object_id id, GHashTable *known);

static inline const struct root_name *pattern_map_root(const struct pattern_map *map,
						       pattern_id pattern)
{
	step_id root = patterns_at(map->patterns, pattern)->root;
	return root_names_at(map->forest->roots, patterns_step(map->patterns, root)->root_name);
}
