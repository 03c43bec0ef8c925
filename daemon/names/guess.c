#include "names/guess.h"

#include "names/claims.h"
#include "names/dwarf_types.h"
#include "names/fit.h"
#include "names/rules.h"

enum {
	LARGEST_STRUCT = 1 << 16
};

static const void *ask_candidates(struct catalog *catalog, const void *about G_GNUC_UNUSED,
				  uint64_t detail)
{
	struct range sizes = {detail >> 32, (uint32_t)detail};
	g_autoptr(GPtrArray) shapes = g_ptr_array_new();
	for (guint i = 0; i < catalog->modules->len; i++) {
		type_list types = dwarf_types_sized(catalog, catalog->modules->pdata[i], sizes);
		if (!types)
			return NULL;
		for (; *types; types++) {
			const struct shape *shape = shape_intern(
				catalog, (struct shape){SHAPE_POINTEE, .type = *types});
			if (shape && (*types)->kind == TYPE_STRUCT && !rules_is_library(*types) &&
			    layout_prepare(catalog, shape)->slots.count &&
			    !shape->layout->is_polymorphic)
				g_ptr_array_add(shapes, (void *)shape);
		}
	}
	g_ptr_array_add(shapes, NULL);
	return catalog_copy(catalog, shapes->pdata, shapes->len * sizeof(void *));
}

struct poll {
	const struct subject *subject;
	const struct shape *fitting;
	bool is_ambiguous;
};

/* A type with no confirmed pointer proves nothing; but if the heap has its like, it is a rival. */
static void consider(struct poll *poll, const struct shape *shape, bool is_seen)
{
	const struct subject *subject = poll->subject;
	const struct layout *layout = shape->layout;
	if ((poll->fitting && type_same(poll->fitting->type, shape->type)) ||
	    (!is_seen && !(subject->words & (layout->typed_words | EDGE_WORDS_OTHER))))
		return;
	struct fit fit = fit_examine(subject, layout, 0);
	if (fit.bad || fit.stray || (!fit.confirmed && !is_seen))
		return;
	poll->is_ambiguous |= poll->fitting || !fit.confirmed;
	poll->fitting = shape;
}

static void guess_object(void *context, struct spread_lane *lane, object_id id)
{
	const GPtrArray *seen = context;
	const struct graph *graph = lane->spread->graph;
	if (graph->reached[id] || !graph->edges.words[id] || !graph_counts(graph, id))
		return;
	struct subject subject = subject_of(graph, id);
	if (subject.size > LARGEST_STRUCT)
		return;
	struct range sizes = fit_requests(graph->heap, id, subject.size);
	const struct shape *const *candidates = catalog_ask(
		lane->catalog, lane->worker, ask_candidates, NULL, sizes.start << 32 | sizes.end);
	if (!candidates)
		return;
	struct poll poll = {.subject = &subject};
	for (guint i = 0; i < seen->len && !poll.is_ambiguous; i++) {
		const struct shape *shape = seen->pdata[i];
		if (range_has(sizes, shape->type->size))
			consider(&poll, shape, true);
	}
	for (; *candidates && !poll.is_ambiguous; candidates++)
		consider(&poll, *candidates, false);
	if (!poll.is_ambiguous)
		claims_make(lane, id, poll.fitting, RANK_GUESS, (struct extent){0});
}

static void find_orphan(void *context, struct spread_lane *lane, object_id id)
{
	const struct graph *graph = lane->spread->graph;
	if (!graph->reached[id] && graph->edges.words[id])
		__atomic_store_n((bool *)context, true, __ATOMIC_RELAXED);
}

static int compare_shapes(const void *a, const void *b)
{
	return shape_compare(*(const struct shape *const *)a, *(const struct shape *const *)b);
}

/* The shapes of single objects that the heap is known to have. */
static GPtrArray *list_seen(const struct spread *spread)
{
	GPtrArray *seen = g_ptr_array_new();
	bool *is_listed = g_new0(bool, spread->catalog->shape_count);
	for (object_id id = 0, last = 0; id < spread->graph->heap->count; id++) {
		if (spread->states[id] == last)
			continue;
		last = spread->states[id];
		const struct shape *shape = spread_typed_shape(spread, last);
		if (!shape || is_listed[shape->id])
			continue;
		is_listed[shape->id] = true;
		if (!shape_is_array(shape) && shape->layout->pointer_words &&
		    !shape->layout->is_polymorphic)
			g_ptr_array_add(seen, (void *)shape);
	}
	g_free(is_listed);
	g_ptr_array_sort(seen, compare_shapes);
	return seen;
}

void guess_claim_unreachable(struct spread *spread)
{
	bool has_orphans = false;
	if (spread->catalog->modules->len)
		spread_each_unnamed(spread, find_orphan, &has_orphans);
	if (!has_orphans)
		return;
	g_autoptr(GPtrArray) seen = list_seen(spread);
	spread->is_guessing = true;
	spread_each_unnamed(spread, guess_object, seen);
}
