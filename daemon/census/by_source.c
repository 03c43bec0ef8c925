/* The type's key, followed by where in the source the object was made, if its reader knows that. */
#include "census/key_function.h"

struct sources {
	const struct heap *heap;
	void *origins[MAX_READERS];
};

static void *create(struct analysis *analysis)
{
	struct sources *sources = g_new0(struct sources, 1);
	sources->heap = analysis->heap;
	bool has_any = false;
	FOR_EACH_READING (reading, analysis->heap) {
		if (reading->reader->origins_create) {
			sources->origins[reading->row] =
				reading->reader->origins_create(reading, analysis->keys);
			has_any = true;
		}
	}
	if (!has_any)
		notes_add(
			analysis->notes, NOTE_ADVICE,
			"--by source knows places only in Python, Haskell and Go, and gives other objects their type");
	return sources;
}

static void source_keys(void *state, const struct analysis *analysis, unsigned worker G_GNUC_UNUSED,
			object_id first, unsigned count, key_id *keys)
{
	const struct sources *sources = state;
	for (object_id id = first; id < first + count; id++, keys++) {
		const struct reading *reading = heap_reading_of(analysis->heap, id);
		*keys = names_of(analysis->names, id)->key;
		if (sources->origins[reading->row] && graph_counts(analysis->graph, id))
			*keys = reading->reader->origin_key(sources->origins[reading->row], id,
							    *keys);
	}
}

static void destroy(void *state)
{
	struct sources *sources = state;
	FOR_EACH_READING (reading, sources->heap)
		if (sources->origins[reading->row])
			reading->reader->origins_destroy(sources->origins[reading->row]);
	g_free(sources);
}

const struct key_function by_source = {"source", create, source_keys, .destroy = destroy};
