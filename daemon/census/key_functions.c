/* The table of key functions, and those that only look a key up. */
#include "census/key_function.h"
#include "holders/paths.h"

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
		keys[i] = of_evidence[names_of(analysis->names, first + i)->evidence];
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

/* Keys from an object's path: the field that holds it, and the root. */
static key_id *intern_per_pattern(struct analysis *analysis, bool is_root)
{
	const struct forest *forest = analysis_forest(analysis);
	key_id *keys = g_new0(key_id, patterns_end(forest->patterns));
	for (pattern_id pattern = NO_PATTERN + 1; pattern < patterns_end(forest->patterns);
	     pattern++) {
		g_autofree char *holder = is_root ? NULL : paths_holder_of(forest, pattern);
		keys[pattern] =
			keys_intern(analysis->keys, holder ?: paths_root_of(forest, pattern));
	}
	return keys;
}

static void *intern_holders(struct analysis *analysis)
{
	return intern_per_pattern(analysis, false);
}

static void *intern_roots(struct analysis *analysis)
{
	return intern_per_pattern(analysis, true);
}

static void pattern_keys(void *state, const struct analysis *analysis,
			 unsigned worker G_GNUC_UNUSED, object_id first, unsigned count,
			 key_id *keys)
{
	const key_id *of_pattern = state;
	for (unsigned i = 0; i < count; i++)
		keys[i] = of_pattern[forest_pattern(analysis->forest, first + i)];
}

static const struct key_function by_holder = {"holder", intern_holders, pattern_keys, g_free, true};
static const struct key_function by_root = {"root", intern_roots, pattern_keys, g_free, true};

const struct key_function *const key_functions[] = {
	&by_type, &by_type2, &by_holder, &by_root, &by_size, &by_evidence, &by_source, NULL,
};
