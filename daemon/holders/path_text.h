/*
 * Puts a pattern in words. Typed objects are written by their fields, as source code would. Untyped
 * ones are written by what they form: a list, a tree or a table.
 */
#pragma once

#include "holders/pattern_map.h"

struct path_step {
	char *text;
	bool is_repeated;     /* any number of times, or not at all */
	bool is_conservative; /* of the pointer that leads on from here */
	bool is_implied;      /* the key, where the step before has described its objects */
};

#define PATHS_ARROW "→"
#define PATHS_CONSERVATIVE_ARROW "~>"
#define PATHS_REPEATED " (repeated)"

/* struct path_step: the root first, and last the name's key. `is_brief` leaves out the middle. */
GArray *path_text_steps(const struct pattern_map *map, pattern_id id, const struct name *name,
			bool is_brief);

/* These three are for g_free(). All steps in one line. */
char *path_text_join(const GArray *steps, bool is_doubtful);

/* The last field with a type, or else the root. A list or a tree has the one that leads into it. */
char *path_text_holder(const struct pattern_map *map, pattern_id pattern);

/*
 * The root and the fields alone, which stay the same while the objects on the way change their
 * sizes. `container` gets the length of the part that ends with the last array, list or tree, or
 * with the root.
 */
char *path_text_fields(const struct pattern_map *map, pattern_id last, size_t *container);
