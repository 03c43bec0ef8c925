/* The table of key functions, and those that only look a key up. */
#include "census/key_function.h"
#include "holders/path_text.h"

#include <inttypes.h>

static void type_keys(void *state G_GNUC_UNUSED, const struct analysis *analysis,
		      unsigned worker G_GNUC_UNUSED, object_id first, unsigned count, key_id *keys)
{
	for (unsigned i = 0; i < count; i++)
		keys[i] = names_of(analysis->names, first + i)->key;
}

const struct key_function by_type = {.name = "type", .keys = type_keys};

static void *intern_evidence(struct analysis *analysis)
{
	key_id *keys = g_new(key_id, EVIDENCE_COUNT);
	for (int evidence = 0; evidence < EVIDENCE_COUNT; evidence++)
		keys[evidence] = keys_intern(analysis->keys, names_evidence_text(evidence));
	return keys;
}

static void evidence_keys(void *state, const struct analysis *analysis,
			  unsigned worker G_GNUC_UNUSED, object_id first, unsigned count,
			  key_id *keys)
{
	const key_id *of_evidence = state;
	for (unsigned i = 0; i < count; i++)
		keys[i] = of_evidence[name_evidence_shown(names_of(analysis->names, first + i))];
}

static const struct key_function by_evidence = {"evidence", intern_evidence, evidence_keys,
						.destroy = g_free};

/* An object's size as its key: exact up to 1 KiB, and from there on between two powers of two. */
enum {
	EXACT_SIZES = 1024
};

static void *intern_sizes(struct analysis *analysis)
{
	key_id *keys = g_new0(key_id, EXACT_SIZES + TARGET_ADDRESS_BITS + 1);
	for (unsigned size = 0; size <= EXACT_SIZES; size++)
		keys[size] = keys_printf(analysis->keys, "%u B", size);
	for (unsigned bits = g_bit_storage(EXACT_SIZES); bits <= TARGET_ADDRESS_BITS; bits++)
		keys[EXACT_SIZES + bits] =
			keys_printf(analysis->keys, "%" PRIu64 " to %" PRIu64 " B",
				    (UINT64_C(1) << (bits - 1)) + 1, UINT64_C(1) << bits);
	return keys;
}

static void size_keys(void *state, const struct analysis *analysis, unsigned worker G_GNUC_UNUSED,
		      object_id first, unsigned count, key_id *keys)
{
	const key_id *of_size = state;
	for (unsigned i = 0; i < count; i++) {
		uint64_t size = heap_size(analysis->heap, first + i);
		keys[i] =
			of_size[size <= EXACT_SIZES ? size : EXACT_SIZES + g_bit_storage(size - 1)];
	}
}

static const struct key_function by_size = {"size", intern_sizes, size_keys, .destroy = g_free};

/* Keys from an object's path. The state has two for each pattern or root: as it is, and doubtful.
 */
static void intern_with_doubt(struct analysis *analysis, key_id keys[2], const char *text)
{
	keys[0] = keys_intern(analysis->keys, text);
	keys[1] = keys_printf(analysis->keys, "%s" FOREST_DOUBTFUL, text);
}

static void *intern_holders(struct analysis *analysis)
{
	const struct pattern_map *map = analysis_patterns(analysis);
	key_id *keys = g_new0(key_id, 2 * (size_t)patterns_end(map->patterns));
	for (size_t pattern = NO_PATTERN + 1; pattern < patterns_end(map->patterns); pattern++) {
		g_autofree char *holder = path_text_holder(map, pattern);
		intern_with_doubt(analysis, &keys[2 * pattern], holder);
	}
	return keys;
}

static void *intern_roots(struct analysis *analysis)
{
	const struct root_names *roots = analysis_forest(analysis)->roots;
	key_id *keys = g_new0(key_id, 2 * (size_t)roots->list->len + 1);
	for (size_t i = 0; i < roots->list->len; i++)
		intern_with_doubt(analysis, &keys[2 * i], root_names_at(roots, i)->text);
	return keys;
}

static void holder_keys(void *state, const struct analysis *analysis, unsigned worker G_GNUC_UNUSED,
			object_id first, unsigned count, key_id *keys)
{
	const struct forest *forest = analysis->forest;
	for (object_id id = first; id < first + count; id++)
		*keys++ = forest_has(forest, id)
				  ? ((key_id *)state)[2 * analysis->patterns->of_object[id] +
						      forest_is_doubtful(forest, id)]
				  : NO_KEY;
}

static void root_keys(void *state, const struct analysis *analysis, unsigned worker G_GNUC_UNUSED,
		      object_id first, unsigned count, key_id *keys)
{
	const struct forest *forest = analysis->forest;
	for (object_id id = first; id < first + count; id++)
		*keys++ = forest_has(forest, id) ? ((key_id *)state)[2 * forest->descents[id].root +
								     forest_is_doubtful(forest, id)]
						 : NO_KEY;
}

static const struct key_function by_holder = {"holder", intern_holders, holder_keys, g_free, true};
static const struct key_function by_root = {"root", intern_roots, root_keys, g_free, true};

static void *intern_process(struct analysis *analysis)
{
	key_id key = keys_printf(analysis->keys, "%s[%u]", analysis->process->name,
				 analysis->process->pid);
	return g_memdup2(&key, sizeof(key));
}

static void process_keys(void *state, const struct analysis *analysis G_GNUC_UNUSED,
			 unsigned worker G_GNUC_UNUSED, object_id first G_GNUC_UNUSED,
			 unsigned count, key_id *keys)
{
	for (unsigned i = 0; i < count; i++)
		keys[i] = *(key_id *)state;
}

static const struct key_function by_process = {"process", intern_process, process_keys,
					       .destroy = g_free};

const struct key_function *const key_functions[] = {
	&by_type,     &by_type2,  &by_holder,  &by_root, &by_size,
	&by_evidence, &by_source, &by_process, NULL,
};
