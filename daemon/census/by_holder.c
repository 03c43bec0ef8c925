/* Keys from an object's path: the field that holds it, and the root. */
#include "census/key_function.h"
#include "holders/paths.h"

static key_id *intern_per_trail(struct analysis *analysis, bool is_root)
{
	const struct forest *forest = analysis_forest(analysis);
	key_id *keys = g_new0(key_id, trails_end(forest->trails));
	for (trail_id trail = NO_TRAIL + 1; trail < trails_end(forest->trails); trail++) {
		g_autofree char *holder = is_root ? NULL : paths_holder_of(forest, trail);
		keys[trail] = keys_intern(analysis->keys, holder ?: paths_root_of(forest, trail));
	}
	return keys;
}

static void *intern_holders(struct analysis *analysis)
{
	return intern_per_trail(analysis, false);
}

static void *intern_roots(struct analysis *analysis)
{
	return intern_per_trail(analysis, true);
}

static void trail_keys(void *state, const struct analysis *analysis, unsigned worker G_GNUC_UNUSED,
		       object_id first, unsigned count, key_id *keys)
{
	const key_id *of_trail = state;
	for (unsigned i = 0; i < count; i++)
		keys[i] = of_trail[forest_trail(analysis->forest, first + i)];
}

const struct key_function by_holder = {"holder", intern_holders, trail_keys, g_free, true};
const struct key_function by_root = {"root", intern_roots, trail_keys, g_free, true};
