/* The type's key, and for a Haskell closure, where in the source it was made. */
#include "census/key_function.h"
#include "heap/ghc/origins.h"

static void *create(struct analysis *analysis)
{
	return origins_create(analysis->heap, analysis->keys, analysis->notes);
}

static void source_keys(void *origins, const struct analysis *analysis,
			unsigned worker G_GNUC_UNUSED, object_id first, unsigned count,
			key_id *keys)
{
	for (unsigned i = 0; i < count; i++) {
		keys[i] = names_of(analysis->names, first + i)->key;
		if (origins && graph_counts(analysis->graph, first + i))
			keys[i] = origins_key(origins, first + i, keys[i]);
	}
}

static void destroy(void *origins)
{
	origins_destroy(origins);
}

const struct key_function by_source = {"source", create, source_keys, .destroy = destroy};
