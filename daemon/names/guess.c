#include "names/guess.h"

#include "names/claims.h"
#include "names/cycles.h"
#include "names/fit.h"
#include "names/propagate.h"
#include "types/coroutines.h"
#include "types/dwarf_types.h"
#include "types/rules/rules.h"
#include "types/vtables.h"

enum {
	LARGEST_STRUCT = 1 << 16
};

/* The shapes of the program's structs with pointers whose size is in a range; NULL if too many. */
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
			if (shape && (*types)->kind == TYPE_STRUCT &&
			    (!rules_is_library(*types) || rules_is_counted_box(*types)) &&
			    layout_prepare(catalog, shape)->slots.count &&
			    !shape->layout->is_polymorphic)
				g_ptr_array_add(shapes, (void *)shape);
		}
	}
	g_ptr_array_add(shapes, NULL);
	return catalog_copy(catalog, shapes->pdata, shapes->len * sizeof(void *));
}

struct poll {
	const struct node *node;
	const struct shape *fitting;
	bool is_ambiguous;
};

/*
 * Tests one type against the object. It needs a confirmed pointer to be chosen. Without one, a type
 * that is known elsewhere in the heap (`is_seen`) still makes the guess ambiguous.
 */
static void consider(struct poll *poll, const struct shape *shape, bool is_seen)
{
	const struct node *node = poll->node;
	const struct layout *layout = shape->layout;
	if ((poll->fitting && type_same(poll->fitting->type, shape->type)) ||
	    (!is_seen && !(node->words & (layout->typed_words | EDGE_WORDS_OTHER))))
		return;
	struct fit fit = fit_examine(node, layout, 0);
	if (fit.bad || fit.stray || (!fit.confirmed && !is_seen) || !cycles_has_counts(node, shape))
		return;
	poll->is_ambiguous |= poll->fitting || !fit.confirmed;
	poll->fitting = shape;
}

/* NULL for an object that is not to be guessed at. */
static const struct shape *const *candidates_for(struct typing_worker *local, object_id id)
{
	const struct graph *graph = local->typing->graph;
	if (!graph->edges.words[id] || !graph_counts(graph, id) ||
	    heap_size(graph->heap, id) > LARGEST_STRUCT)
		return NULL;
	struct range sizes = heap_requests(graph->heap, id).usual;
	return catalog_ask(local->catalog, local->worker, ask_candidates, NULL,
			   sizes.start << 32 | sizes.end);
}

/* Of the types that make the object part of a cycle, the one that explains the most pointers. */
static void guess_cycle(void *context G_GNUC_UNUSED, struct typing_worker *local, object_id id)
{
	const struct shape *best = NULL;
	unsigned most = 0;
	for (const struct shape *const *shape = candidates_for(local, id); shape && *shape;
	     shape++) {
		unsigned explained = rules_is_counted_box((*shape)->type)
					     ? cycles_explain(local, id, *shape)
					     : 0;
		if (explained > most)
			best = *shape;
		else if (explained == most && best && !type_same(best->type, (*shape)->type))
			best = NULL;
		most = MAX(most, explained);
	}
	claims_make(local, id, best, BY_GUESS, (struct elements){0});
}

static bool has_counted_boxes(struct catalog *catalog)
{
	FOR_EACH_POINTER (const struct catalog_module, module, catalog->modules)
		for (const char *const *stem =
			     (const char *const[]){"RcInner", "RcBox", "ArcInner", NULL};
		     *stem; stem++)
			if (dwarf_index_definitions(catalog_index(catalog, module), *stem))
				return true;
	return false;
}

static void guess_object(void *context, struct typing_worker *local, object_id id)
{
	const GPtrArray *seen = context;
	const struct shape *const *candidates = candidates_for(local, id);
	if (!candidates)
		return;
	const struct graph *graph = local->typing->graph;
	/* The sizes of the later objects' targets, which are all over the heap. */
	struct edge_list list = edges_of(&graph->edges, id);
	size_t left = edges_batch_end(&graph->edges, graph->heap, id) - list.at;
	for (size_t i = PREFETCH_AHEAD; i < MIN(PREFETCH_AHEAD + list.count, left); i++)
		PREFETCH(&graph->heap->objects.packed[edge_target(list.at[i])]);
	struct node node = node_of(graph, id);
	struct range sizes = heap_requests(node.heap, id).usual;
	struct poll poll = {.node = &node};
	for (guint i = 0; i < seen->len && !poll.is_ambiguous; i++) {
		const struct shape *shape = seen->pdata[i];
		if (range_has(sizes, shape->type->size))
			consider(&poll, shape, true);
	}
	for (; *candidates && !poll.is_ambiguous; candidates++)
		consider(&poll, *candidates, false);
	if (!poll.is_ambiguous)
		claims_make(local, id, poll.fitting, BY_GUESS, (struct elements){0});
}

static void find_orphan(void *context, struct typing_worker *local, object_id id)
{
	if (local->typing->graph->edges.words[id])
		__atomic_store_n((bool *)context, true, __ATOMIC_RELAXED);
}

static int compare_shapes(const void *a, const void *b)
{
	return shape_compare(*(const struct shape *const *)a, *(const struct shape *const *)b);
}

/* The shapes of single objects that the heap is known to have. */
static GPtrArray *list_seen(const struct typing *typing)
{
	GPtrArray *seen = g_ptr_array_new();
	bool *is_listed = g_new0(bool, typing->catalog->shape_count);
	for (object_id id = 0, last = 0; id < typing->graph->heap->count; id++) {
		if (typing->states[id] == last)
			continue;
		last = typing->states[id];
		const struct shape *shape = typing_typed_shape(typing, last);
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

void guess_claim_unreachable(struct typing *typing)
{
	bool has_orphans = false;
	if (typing->catalog->modules->len)
		typing_each_unnamed(typing, UNNAMED_LOST, find_orphan, &has_orphans);
	if (!has_orphans)
		return;
	g_autoptr(GPtrArray) seen = list_seen(typing);
	typing->is_guessing = true;
	if (has_counted_boxes(typing->catalog)) {
		typing_each_unnamed(typing, UNNAMED_LOST, guess_cycle, NULL);
		propagate_claims(typing);
	}
	typing_each_unnamed(typing, UNNAMED_LOST, guess_object, seen);
}

/* Its first word is the function that resumes it, or null once it has ended. */
static const struct shape *frame_of(struct typing_worker *local, const struct instance *object)
{
	const struct shape *frame =
		coroutines_frame(local->catalog, local->worker, instance_word(object, TARGET_WORD));
	target_addr resume = instance_word(object, 0);
	return frame && (!resume || modules_find(object->image->modules, resume)) ? frame : NULL;
}

static void claim_class(void *context G_GNUC_UNUSED, struct typing_worker *local, object_id id)
{
	const struct graph *graph = local->typing->graph;
	if (graph->edges.words[id] & 1)
		return;
	struct instance object = node_of(graph, id).instance;
	PREFETCH(object.bytes + TARGET_PAGE);
	const struct shape *class =
		vtables_class(local->catalog, local->worker, instance_word(&object, 0), NULL);
	if (class)
		claims_make(local, id, class, BY_VTABLE, (struct elements){0});
	else if (!(graph->edges.words[id] & 2))
		claims_recognise(local, id, frame_of(local, &object));
}

void guess_claim_by_vtable(struct typing *typing, bool reachable)
{
	typing_each_unnamed(typing, reachable ? UNNAMED_REACHED : UNNAMED_LOST, claim_class, NULL);
}
