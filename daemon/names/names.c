#include "names/names.h"

#include <string.h>

#include "names/gobject.h"
#include "names/guess.h"
#include "names/name_table.h"
#include "names/propagate.h"
#include "names/talloc.h"
#include "types/hints/apply.h"
#include "types/hints/shipped.h"

struct names *names_create(struct pool *pool, const struct names_options *options, GError **error)
{
	bool is_none = g_strcmp0(options->hints_path, "none") == 0;
	bool has_file = options->hints_path && !is_none;
	struct hint *hints = has_file ? hints_read(options->hints_path, error) : NULL;
	if (has_file && !hints)
		return NULL;
	struct names *names = g_new0(struct names, 1);
	names->store = g_new(struct names_store, 1);
	*names->store = (struct names_store){.pool = pool,
					     .hints_path = g_strdup(options->hints_path),
					     .hints = hints,
					     .libraries = libraries_create(pool, hints),
					     .typing = typing_create(pool),
					     .uses_shipped_hints = !is_none,
					     .table = ARRAY_OF(struct name)};
	return names;
}

void names_destroy(struct names *names)
{
	struct names_store *store = names->store;
	g_clear_pointer(&store->variables, variables_destroy);
	g_clear_pointer(&store->cutting, cutting_destroy);
	typing_destroy(store->typing);
	libraries_destroy(store->libraries);
	g_clear_pointer(&store->hints, hints_destroy);
	g_free(store->hints_path);
	g_array_unref(store->table);
	g_free(store);
	g_free(names);
}

struct start {
	struct typing *typing;
	struct keys *keys;
	bool has_runtime;
};

/* Goes on while the objects have the same flags, and returns the next id. */
static object_id ask_runtime(const struct start *start, unsigned worker, object_id id,
			     object_id end)
{
	const struct heap *heap = start->typing->graph->heap;
	const struct heap_reader *reader = heap_reader_of(heap, id);
	const struct reading *reading = heap_reading_of(heap, id);
	uint32_t *states = start->typing->states;
	for (const uint8_t *flags = heap->flags, own = flags[id]; id < end && flags[id] == own;
	     id++) {
		key_id key = reader->key ? reader->key(reading, worker, id, start->keys) : NO_KEY;
		if (key != NO_KEY && key <= STATE_MAX_SHAPE)
			states[id] = state_make(key, STATUS_SETTLED, BY_RUNTIME, 0);
	}
	return id;
}

static void start_batch(void *context, unsigned worker, size_t batch)
{
	const struct start *start = context;
	struct typing *typing = start->typing;
	object_id first = batch * EDGES_BATCH;
	object_id end = MIN(first + EDGES_BATCH, typing->graph->heap->count);
	memset(typing->states + first, 0, (end - first) * sizeof(*typing->states));
	for (object_id id = first; start->has_runtime && id < end;)
		id = ask_runtime(start, worker, id, end);
	pool_count_objects(typing->pool, worker, end - first);
}

/* Returns whether there is a runtime that names its objects. */
static bool start_with_runtimes(struct typing *typing, struct keys *keys)
{
	const struct heap *heap = typing->graph->heap;
	struct start start = {typing, keys, false};
	FOR_EACH_READING (reading, heap)
		start.has_runtime |= reading->reader->key != NULL;
	pool_run(typing->pool, pool_tasks_for(heap->count, EDGES_BATCH), start_batch, &start);
	return start.has_runtime;
}

/*
 * From the surest evidence to the weakest, so that each step has only the rest to name. Returns the
 * pools that it has found, or NULL.
 */
static struct pools *name_reachable(struct names_store *store, struct catalog *catalog,
				    const struct graph *graph, struct keys *keys)
{
	struct typing *typing = store->typing;
	typing_reset(typing, catalog, graph);
	store->has_runtime = start_with_runtimes(typing, keys);
	g_clear_pointer(&store->variables, variables_destroy);
	store->variables = variables_create(typing);
	sightings_start(typing);
	gobject_claim_instances(typing);
	talloc_claim_chunks(typing);
	propagate_claims(typing);
	variables_claim_static(store->variables);
	propagate_claims(typing);
	variables_claim_local(store->variables);
	propagate_claims(typing);
	guess_claim_by_vtable(typing, true);
	propagate_claims(typing);
	g_autoptr(GArray) items = items_discover(typing);
	return pools_plan(typing, items);
}

static void name_objects(struct names_store *store, struct catalog *catalog,
			 const struct graph *graph, struct keys *keys)
{
	struct typing *typing = store->typing;
	struct pools *pools = name_reachable(store, catalog, graph, keys);
	/* A pool may have passed for an array of its first item, and then much was read amiss. */
	g_autoptr(GHashTable) blocks = pools ? g_hash_table_ref(pools->blocks) : NULL;
	if (blocks && g_hash_table_size(blocks)) {
		pools_destroy(pools);
		typing->known_pools = blocks;
		pools = name_reachable(store, catalog, graph, keys);
		typing->known_pools = NULL;
	}
	guess_claim_by_vtable(typing, false);
	propagate_claims(typing);
	guess_claim_unreachable(typing);
	propagate_claims(typing);
	g_clear_pointer(&store->cutting, cutting_destroy);
	store->cutting = pools ? cutting_create(typing, pools) : NULL;
}

bool names_assign(struct names *names, const struct graph *graph, struct keys *keys, GError **error)
{
	struct names_store *store = names->store;
	struct catalog *catalog = libraries_catalog(store->libraries, graph->heap->image);
	if (store->uses_shipped_hints)
		shipped_choose(catalog);
	if (store->hints && !hints_check(catalog, store->hints_path, error))
		return false;
	name_objects(store, catalog, graph, keys);
	name_table_build(names, keys);
	return true;
}

bool names_have_pools(const struct names *names)
{
	return names->store->cutting != NULL;
}

void names_cut_pools(struct names *names, struct heap *heap, const struct keys *keys)
{
	struct names_store *store = names->store;
	cutting_apply(store->cutting, store->typing, heap, names, keys);
	g_clear_pointer(&store->cutting, cutting_destroy);
}

void names_assign_pieces(struct names *names, struct keys *keys)
{
	name_table_build(names, keys);
}

bool names_admit_libraries(struct names *names, const GPtrArray *holding_much)
{
	return libraries_admit(names->store->libraries, holding_much);
}

void names_advise(const struct names *names, GPtrArray *holding_much, struct notes *notes)
{
	const struct names_store *store = names->store;
	libraries_advise(store->libraries, store->typing->graph->heap->image, holding_much,
			 !store->has_runtime, notes);
	if (store->typing->catalog->shipped_for)
		notes_add(
			notes, NOTE_ADVICE,
			"using the hints for %s that come with heapcensus; --hints none turns them off",
			store->typing->catalog->shipped_for);
}

void names_trim(struct names *names)
{
	typing_trim(names->store->typing);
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
