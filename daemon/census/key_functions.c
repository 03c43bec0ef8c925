/* The table of key functions, and those that only look a key up. */
#include "census/key_function.h"

static void type_keys(void *state G_GNUC_UNUSED, const struct analysis *analysis,
		      unsigned worker G_GNUC_UNUSED, object_id first, unsigned count, key_id *keys)
{
	for (unsigned i = 0; i < count; i++)
		keys[i] = names_of(analysis->names, first + i)->key;
}

static const struct key_function by_type = {.name = "type", .keys = type_keys};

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

const struct key_function *const key_functions[] = {
	&by_type, &by_type2, &by_holder, &by_root, &by_size, &by_evidence, &by_source, NULL,
};
