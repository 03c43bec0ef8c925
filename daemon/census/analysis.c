#include "census/analysis.h"

#include "census/budget.h"
#include "census/omitted.h"
#include "census/unexplained.h"
#include "heap/readers.h"
#include "holders/owners.h"
#include "holders/rivals.h"
#include "names/pools/gslice.h"

enum {
	MAX_CAPTURES = 4,
	/* In all big arrays of a census, with two edges. */
	BYTES_PER_OBJECT = 40,
	FOREST_BYTES_PER_OBJECT = 18,
	PATTERNS_BYTES_PER_OBJECT = 4,
	DOMINATORS_BYTES_PER_OBJECT = 32,
	/* What has to stay in memory even if the arrays are spilled. */
	SCATTERED_FOR_CENSUS = 5,
	SCATTERED_FOR_PATHS = 14,
};

struct analysis *analysis_create(const struct analysis_options *options, GError **error)
{
	struct analysis *analysis = g_new0(struct analysis, 1);
	analysis->pool = pool_create(options->jobs);
	analysis->spares_collections = options->spares_collections;
	analysis->image = image_create();
	analysis->heap = heap_create(analysis->pool);
	analysis->heap->has_full_keys = options->has_full_keys;
	analysis->graph = graph_create(analysis->pool);
	analysis->keys = keys_create();
	analysis->notes = notes_create();
	analysis->names = names_create(analysis->pool, &options->names, error);
	if (!analysis->names)
		g_clear_pointer(&analysis, analysis_destroy);
	return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
	analysis_release_holders(analysis);
	g_clear_pointer(&analysis->names, names_destroy);
	notes_destroy(analysis->notes);
	keys_destroy(analysis->keys);
	graph_destroy(analysis->graph);
	heap_destroy(analysis->heap);
	image_destroy(analysis->image);
	pool_destroy(analysis->pool);
	g_free(analysis);
}

static bool read_heap(struct analysis *analysis, GError **error)
{
	const struct image *image = analysis->image;
	notes_destroy(analysis->notes);
	analysis->notes = notes_create();
	for (guint i = 0; i < image->advice->len; i++)
		notes_add(analysis->notes, NOTE_ADVICE, "%s", (char *)image->advice->pdata[i]);
	big_array_measure_room();
	bool is_read = heap_read(analysis->heap, image, analysis->notes, error);
	/* Its buffers are as large as the table of objects, and the next stage can use the room. */
	heap_trim(analysis->heap);
	return is_read;
}

static bool make_room(const struct analysis *analysis, unsigned bytes_per_object,
		      unsigned scattered_per_object, uint64_t held, GError **error)
{
	uint64_t count = analysis->heap->count, bytes = count * bytes_per_object;
	struct budget_need need = {count, bytes - MIN(bytes, held), count * scattered_per_object};
	return budget_make_room(analysis->image, need, error);
}

/* What is kept from the sample before has its memory already. */
static unsigned forest_lacks(const struct analysis *analysis)
{
	return analysis->forest && !analysis->forest->votes->skips_typed ? 0
									 : FOREST_BYTES_PER_OBJECT;
}

/* Builds as little of the forest as the untyped objects' paths need. */
static struct owners *find_owners(struct analysis *analysis, GError **error)
{
	pool_enter_phase(analysis->pool, "owners");
	struct owners_need need = owners_survey(analysis->graph, analysis->names, analysis->pool);
	if (need.needs_typed &&
	    !make_room(analysis, forest_lacks(analysis), SCATTERED_FOR_PATHS, 0, error))
		return NULL;
	/* Fresh arrays need no clearing, and few of their pages are then touched. */
	if (!need.needs_typed)
		g_clear_pointer(&analysis->forest, forest_destroy);
	analysis->forest = analysis->forest ?: forest_create(analysis->pool);
	forest_build(analysis->forest, analysis->graph, analysis->names, analysis->keys,
		     !need.needs_typed);
	if (need.needs_lost)
		forest_add_lost(analysis->forest);
	rivals_find(analysis->forest, false);
	struct owners *owners = owners_assign(analysis->forest, analysis->names, analysis->keys);
	if (!need.needs_typed)
		g_clear_pointer(&analysis->forest, forest_destroy);
	return owners;
}

/* Items take the place of their pools, which changes the ids, and so the graph and the owners. */
static struct owners *cut_pools(struct analysis *analysis, GError **error)
{
	pool_enter_phase(analysis->pool, "pools");
	names_cut_pools(analysis->names, analysis->heap, analysis->keys);
	if (!make_room(analysis, BYTES_PER_OBJECT, SCATTERED_FOR_CENSUS, big_array_total(), error))
		return NULL;
	graph_build(analysis->graph, analysis->heap, analysis->notes);
	pool_enter_phase(analysis->pool, "sum");
	memory_split_add_mapped(&analysis->memory, analysis->graph, analysis->pool,
				analysis->by_reader);
	names_assign_pieces(analysis->names, analysis->keys);
	return find_owners(analysis, error);
}

/* Starts again if the owners show that one of the system's libraries is worth reading. */
static bool name_objects(struct analysis *analysis, GError **error)
{
	OWNED(owners) owners = NULL;
	do {
		pool_enter_phase(analysis->pool, "names");
		g_clear_pointer(&owners, owners_destroy);
		keys_destroy(analysis->keys);
		analysis->keys = keys_create();
		if (!names_assign(analysis->names, analysis->graph, analysis->keys, error) ||
		    !(owners = find_owners(analysis, error)))
			return false;
	} while (names_admit_libraries(analysis->names, owners->holding_much));
	gslice_advise(analysis->heap, analysis->notes);
	if (names_have_pools(analysis->names)) {
		owners_destroy(owners);
		if (!(owners = cut_pools(analysis, error)))
			return false;
	}
	names_advise(analysis->names, owners->holding_much, analysis->notes);
	owners_advise(owners, analysis->notes);
	analysis->memory.typed = analysis->names->typed_bytes - analysis->names->rest_bytes;
	analysis->memory.owned = owners->bytes + analysis->names->rest_bytes;
	return true;
}

static bool analyse_heap(struct analysis *analysis, GError **error)
{
	if (!make_room(analysis, BYTES_PER_OBJECT, SCATTERED_FOR_CENSUS, big_array_total(), error))
		return false;
	analysis->has_forest = analysis->has_dominators = false;
	g_clear_pointer(&analysis->patterns, pattern_map_destroy);
	graph_build(analysis->graph, analysis->heap, analysis->notes);
	pool_enter_phase(analysis->pool, "sum");
	analysis->memory = memory_split_count(analysis->graph, analysis->pool, analysis->by_reader);
	omitted_note(analysis->graph, analysis->notes);

	bool named = name_objects(analysis, error);
	unexplained_note(analysis->heap, &analysis->memory, analysis->notes);
	pool_enter_phase(analysis->pool, NULL);
	return named;
}

bool analysis_run(struct analysis *analysis, GError **error)
{
	return read_heap(analysis, error) && analyse_heap(analysis, error);
}

static bool peek(const struct peeker *peeker, target_addr address, void *into, size_t size)
{
	return source_peek(peeker->context, address, into, size);
}

static bool capture(struct analysis *analysis, struct source *source, uint64_t ticket,
		    GError **error)
{
	analysis->process = source_process(source);
	pool_enter_phase(analysis->pool, "plan");
	const GPtrArray *modules = source_modules(source, error);
	if (!modules)
		return false;
	OWNED(plan) plan = heap_plan(modules);
	heap_plan_moment(modules, &(struct peeker){peek, source, analysis->heap->earlier_notes},
			 plan);
	if (analysis->spares_collections)
		plan->moment.cleared_word = 0;
	/* A stub refuses before it pauses the target. */
	plan->max_bytes = budget_plan_image(analysis->image);
	pool_enter_phase(analysis->pool, "capture");
	if (source_capture(source, plan, ticket, analysis->image, error))
		return true;
	budget_explain_skip(source, analysis->image, error);
	return false;
}

/* Another capture would not cure a flaw that the one before had too. */
static bool has_new_flaw(const struct notes *notes, const struct notes *earlier)
{
	for (size_t i = 0; i < notes_count(notes); i++) {
		const struct note *note = notes_at(notes, i);
		if (note->kind == NOTE_INCONSISTENT &&
		    !(earlier && notes_have_flaw(earlier, note->flaw)))
			return true;
	}
	return false;
}

bool analysis_take_image(struct analysis *analysis, struct source *source, uint64_t ticket,
			 GError **error)
{
	/* The moment that the program asked for does not come again, and a file does not change. */
	int captures = ticket || !source_process(source)->is_live ? 1 : MAX_CAPTURES;
	OWNED(notes) earlier = NULL;
	bool taken;
	while ((taken = capture(analysis, source, ticket, error) && read_heap(analysis, error)) &&
	       --captures && has_new_flaw(analysis->notes, earlier)) {
		g_clear_pointer(&earlier, notes_destroy);
		analysis->heap->earlier_notes = earlier = analysis->notes;
		analysis->notes = notes_create();
	}
	analysis->heap->earlier_notes = NULL;
	if (!taken)
		pool_enter_phase(analysis->pool, NULL);
	return taken;
}

bool analysis_capture(struct analysis *analysis, struct source *source, uint64_t ticket,
		      GError **error)
{
	return analysis_take_image(analysis, source, ticket, error) &&
	       analyse_heap(analysis, error);
}

bool analysis_has_room_for_forest(const struct analysis *analysis, GError **error)
{
	return make_room(analysis, forest_lacks(analysis) + PATTERNS_BYTES_PER_OBJECT,
			 SCATTERED_FOR_PATHS, 0, error);
}

bool analysis_has_room_for_holders(const struct analysis *analysis, GError **error)
{
	unsigned dominators_lack = analysis->dominators ? 0 : DOMINATORS_BYTES_PER_OBJECT;
	return make_room(analysis, forest_lacks(analysis) + dominators_lack, SCATTERED_FOR_PATHS, 0,
			 error);
}

const struct forest *analysis_forest(struct analysis *analysis)
{
	if (analysis->has_forest)
		return analysis->forest;
	pool_enter_phase(analysis->pool, "paths");
	if (!analysis->forest) {
		analysis->forest = forest_create(analysis->pool);
		forest_build(analysis->forest, analysis->graph, analysis->names, analysis->keys,
			     false);
	}
	if (!analysis->forest->has_lost)
		forest_add_lost(analysis->forest);
	rivals_find(analysis->forest, true);
	pool_enter_phase(analysis->pool, NULL);
	analysis->has_forest = true;
	budget_end_stage();
	return analysis->forest;
}

struct pattern_map *analysis_patterns(struct analysis *analysis)
{
	const struct forest *forest = analysis_forest(analysis);
	pool_enter_phase(analysis->pool, "patterns");
	analysis->patterns = analysis->patterns ?: pattern_map_create(forest);
	pool_enter_phase(analysis->pool, NULL);
	return analysis->patterns;
}

const struct dominators *analysis_dominators_alone(struct analysis *analysis)
{
	analysis->dominators = analysis->dominators ?: dominators_create(analysis->pool);
	if (!analysis->has_dominators)
		dominators_build(analysis->dominators, analysis->graph, analysis->names,
				 analysis->keys, analysis->has_forest ? analysis->forest : NULL);
	analysis->has_dominators = true;
	budget_end_stage();
	return analysis->dominators;
}

const struct dominators *analysis_dominators(struct analysis *analysis)
{
	const struct forest *forest = analysis_forest(analysis);
	analysis_dominators_alone(analysis);
	analysis->dominators->forest = forest;
	return analysis->dominators;
}

void analysis_trim(struct analysis *analysis)
{
	graph_trim(analysis->graph);
	names_trim(analysis->names);
}

void analysis_release_image(struct analysis *analysis)
{
	lookahead_release(&analysis->graph->lookahead);
	image_give_up_bytes(analysis->image,
			    (uint64_t)analysis->heap->count * DOMINATORS_BYTES_PER_OBJECT);
}

void analysis_release_holders(struct analysis *analysis)
{
	g_clear_pointer(&analysis->dominators, dominators_destroy);
	g_clear_pointer(&analysis->patterns, pattern_map_destroy);
	g_clear_pointer(&analysis->forest, forest_destroy);
	analysis->has_forest = analysis->has_dominators = false;
}
