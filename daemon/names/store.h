/* What the files behind names.h share. */
#pragma once

#include "names/libraries.h"
#include "names/name.h"
#include "names/variables.h"

/*
 * The table of names has the size classes, then the runtimes' keys, and then NAME_VARIANTS names
 * for each shape: one for each evidence of a type, or "via" and "under".
 */
enum {
	NAME_VARIANTS = 4
};

struct names_store {
	struct pool *pool;
	char *hints_path;
	struct hint *hints;
	struct libraries *libraries;
	struct typing *typing;
	struct variables *variables;

	struct name *table;
	uint32_t first_of_shapes;
};

/* NULL if the name comes from no shape. */
static inline const struct shape *store_shape(const struct names *names, object_id id)
{
	const struct names_store *store = names->store;
	uint32_t index = names->of_object[id];
	if (index < store->first_of_shapes)
		return NULL;
	return store->typing->catalog->shapes[(index - store->first_of_shapes) / NAME_VARIANTS];
}
