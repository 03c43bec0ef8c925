#include "names/names.h"

#include <string.h>

#include "heap/reader.h"
#include "names/guess.h"
#include "names/hints.h"
#include "names/owners.h"
#include "names/store.h"
#include "names/vtables.h"

struct names *names_create(struct pool *pool, const struct names_options *options, GError **error)
{
	struct hint *hints = options->hints_path ? hints_read(options->hints_path, error) : NULL;
	if (options->hints_path && !hints)
		return NULL;
	struct names *names = g_new0(struct names, 1);
	names->store = g_new(struct names_store, 1);
	*names->store = (struct names_store){.pool = pool,
					     .hints_path = g_strdup(options->hints_path),
					     .hints = hints,
					     .libraries = libraries_create(pool, hints),
					     .spread = spread_create(pool)};
	return names;
}

void names_destroy(struct names *names)
{
	struct names_store *store = names->store;
	g_clear_pointer(&store->variables, variables_destroy);
	spread_destroy(store->spread);
	libraries_destroy(store->libraries);
	g_clear_pointer(&store->hints, hints_destroy);
	g_free(store->hints_path);
	g_free(store->table);
	g_free(store);
	g_free(names);
}

struct start {
	struct spread *spread;
	struct keys *keys;
	bool has_runtime;
};

/* Goes on while the objects have the same flags, and returns the next id. */
static object_id ask_runtime(const struct start *start, unsigned worker, object_id id,
			     object_id end)
{
	const struct heap *heap = start->spread->graph->heap;
	const struct heap_reader *reader = heap_reader_of(heap, id);
	const struct reading *reading = heap_reading_of(heap, id);
	uint32_t *states = start->spread->states;
	for (const uint8_t *flags = heap->flags, own = flags[id]; id < end && flags[id] == own;
	     id++) {
		key_id key = reader->key ? reader->key(reading, worker, id, start->keys) : NO_KEY;
		if (key != NO_KEY && key <= STATE_MAX_SHAPE)
			states[id] = state_make(key, STATUS_SETTLED, RANK_RUNTIME, 0);
	}
	return id;
}

static void start_batch(void *context, unsigned worker, size_t batch)
{
	const struct start *start = context;
	struct spread *spread = start->spread;
	object_id first = batch * EDGES_BATCH;
	object_id end = MIN(first + EDGES_BATCH, spread->graph->heap->count);
	memset(spread->states + first, 0, (end - first) * sizeof(*spread->states));
	for (object_id id = first; start->has_runtime && id < end;)
		id = ask_runtime(start, worker, id, end);
	pool_count_objects(spread->pool, worker, end - first);
}

static void start_with_runtimes(struct spread *spread, struct keys *keys)
{
	const struct heap *heap = spread->graph->heap;
	struct start start = {spread, keys, false};
	for (unsigned i = 0; i < heap_reader_count; i++)
		start.has_runtime |= heap_readers[i]->key && heap_reading(heap, i);
	pool_run(spread->pool, pool_tasks_for(heap->count, EDGES_BATCH), start_batch, &start);
}

/* From the surest evidence to the weakest, so that each step has only the rest to name. */
static void name_natives(struct names_store *store)
{
	struct spread *spread = store->spread;
	g_clear_pointer(&store->variables, variables_destroy);
	store->variables = variables_create(spread);
	variables_claim_static(store->variables);
	spread_run(spread);
	variables_claim_local(store->variables);
	spread_run(spread);
	vtables_claim_unnamed(spread, true);
	spread_run(spread);
	vtables_claim_unnamed(spread, false);
	spread_run(spread);
	guess_claim_unreachable(spread);
	spread_run(spread);
	owners_assign(spread, store->variables);
}

bool names_assign(struct names *names, const struct graph *graph, struct keys *keys,
		  struct notes *notes, GError **error)
{
	struct names_store *store = names->store;
	do {
		struct catalog *catalog = libraries_catalog(store->libraries, graph->heap->image);
		if (store->hints && !hints_check(catalog, store->hints_path, error))
			return false;
		spread_reset(store->spread, catalog, graph);
		start_with_runtimes(store->spread, keys);
		name_natives(store);
	} while (libraries_admit(store->libraries, store->spread));
	libraries_advise(store->libraries, store->spread, keys_end(keys) <= NO_KEY + 1, notes);
	name_table_build(names, keys, notes);
	return true;
}

void names_trim(struct names *names)
{
	spread_trim(names->store->spread);
}

const char *names_evidence_text(enum evidence evidence)
{
	static const char *const texts[EVIDENCE_COUNT] = {
		[EVIDENCE_RUNTIME] = "runtime", [EVIDENCE_VTABLE] = "vtable",
		[EVIDENCE_HINT] = "hint",       [EVIDENCE_POINTER] = "typed pointer",
		[EVIDENCE_GUESS] = "guess",     [EVIDENCE_OWNER] = "owner",
		[EVIDENCE_SIZE] = "size",
	};
	return texts[evidence];
}
