#include "names/propagate.h"

#include "names/claims.h"
#include "names/disputes.h"
#include "names/follow.h"
#include "names/judge.h"

enum {
	BYTES_PER_PIECE = 1 << 18, /* of a large array */
	WIDE_CALL = 256,           /* with this many ids, a level is worth the channels */
	BATCH = 128,
};

/* Judges one object against its claim and, if that holds, makes the claims of its pointers. */
static void visit_object(struct typing_worker *local, object_id id)
{
	struct typing *typing = local->typing;
	uint32_t state = __atomic_load_n(&typing->states[id], __ATOMIC_RELAXED);
	if (state_status(state) == STATUS_SETTLED)
		return;
	struct verdict verdict = {local->catalog->shapes[state_shape(state)],
				  state_evidence(state)};
	struct node node = node_of(typing->graph, id);
	node.local = local;
	if (state_status(state) == STATUS_CLAIMED)
		verdict = judge_claim(&node, verdict);
	const struct shape *shape = verdict.shape;
	if (!shape)
		return __atomic_store_n(&typing->states[id], 0, __ATOMIC_RELEASE);
	__atomic_store_n(
		&typing->states[id],
		state_make(shape->id, STATUS_SETTLED, verdict.evidence, state_revision(state)),
		__ATOMIC_RELAXED);
	const struct layout *layout = layout_of(local->catalog, local->worker, shape);
	bool may_point = node.words || typing->mappings->len;
	if (!may_point || !layout->slots.count || shape->offset == SHAPE_FAR_INSIDE)
		return;
	node.ceiling = BY_POINTER;
	if (typing_has_elements(shape))
		node.instance.used = typing_unpack_elements(typing, typing->used[id]);
	if (!shape_is_array(shape))
		follow_slots(&node, layout->slots, shape->offset);
	else if (node.instance.size <= 2 * (uint64_t)BYTES_PER_PIECE)
		follow_elements(&node, shape, range_at(0, node.instance.size));
	else
		g_array_append_val(local->large, id);
}

/*
 * Most objects are small structs of just the right size, with plain pointers to the starts of other
 * objects. For those, what follows comes to the same as visit_object(), in a fraction of the time.
 */
struct shortcut {
	uint32_t claimed, settled;   /* the states */
	const struct layout *layout; /* NULL if that claim has no shortcut */
};

static struct shortcut shortcut_for(const struct typing_worker *local, uint32_t state)
{
	const struct shape *shape = local->catalog->shapes[state_shape(state)];
	const struct layout *layout = shape && shape->form <= SHAPE_SINGLE ? shape->layout : NULL;
	bool applies = layout && layout->is_simple && state_status(state) == STATUS_CLAIMED &&
		       !local->typing->is_guessing;
	return (struct shortcut){state, state | STATUS_SETTLED << STATE_STATUS_SHIFT,
				 applies ? layout : NULL};
}

/* The tables by id, where the compiler can keep them in registers. */
struct tables {
	uint32_t *states;
	struct objects objects;
	struct edges edges;
	const struct image *image;
};

static inline struct tables tables_of(const struct typing *typing)
{
	const struct graph *graph = typing->graph;
	return (struct tables){typing->states, graph->heap->objects, graph->edges,
			       graph->heap->image};
}

static inline bool follow_simple(struct typing_worker *local, const struct layout *layout,
				 object_id id, unsigned words, const edge *to)
{
	for (; words; words &= words - 1, to++) {
		uint32_t shape = layout->target_of_word[__builtin_ctz(words)];
		if (!shape)
			continue;
		/* Claims may be made twice, so it is not too late to leave it to visit_object(). */
		if (G_UNLIKELY(*to & OBJECT_INTERIOR || *to == id))
			return false;
		claims_add(local, *to, state_make(shape, STATUS_CLAIMED, BY_POINTER, 0));
	}
	return true;
}

/* An object for which the shortcut holds if its pointers without an edge are null. */
struct unread {
	const uint8_t *bytes;
	const struct layout *layout;
	object_id id;
	uint32_t settled, words;
};

struct leftovers {
	struct unread unread[BATCH];
	object_id others[BATCH];
	size_t unread_count, other_count;
};

PREFETCHER prefetch_tables(const struct tables *tables, object_id id)
{
	PREFETCH(&tables->states[id]);
	PREFETCH(&tables->objects.packed[id]);
	PREFETCH(&tables->edges.words[id]);
	edges_prefetch_start(&tables->edges, id);
}

/*
 * Settles the objects that need no look at their bytes, and leaves the rest in `left`. `known` is
 * how many ids may be read ahead, for prefetching.
 */
static void take_shortcuts(struct typing_worker *local, const uint32_t *ids, size_t count,
			   size_t known, struct leftovers *left)
{
	const struct tables tables = tables_of(local->typing);
	const bool has_mappings = local->typing->mappings->len > 0;
	struct shortcut shortcut = {0};
	size_t unread_count = 0, other_count = 0;
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * (size_t)PREFETCH_AHEAD < known) {
			prefetch_tables(&tables, ids[i + 2 * (size_t)PREFETCH_AHEAD]);
			PREFETCH(edges_of(&tables.edges, ids[i + PREFETCH_AHEAD]).at);
		}
		object_id id = ids[i];
		uint32_t state = __atomic_load_n(&tables.states[id], __ATOMIC_RELAXED);
		if (G_UNLIKELY(state != shortcut.claimed))
			shortcut = shortcut_for(local, state);
		const struct layout *layout = shortcut.layout;
		unsigned words = tables.edges.words[id];
		bool fits = layout && !(words & EDGE_WORDS_OTHER) &&
			    objects_size(&tables.objects, id) - layout->size < JUDGE_SURE_SLACK;
		/* A pointer that is no edge may lead to an item in a mapping. */
		bool is_evident = fits && (has_mappings ? !(layout->typed_words & ~words)
							: layout_is_evident(layout, words));
		if (is_evident &&
		    follow_simple(local, layout, id, words, edges_of(&tables.edges, id).at)) {
			__atomic_store_n(&tables.states[id], shortcut.settled, __ATOMIC_RELAXED);
			continue;
		}
		const uint8_t *bytes =
			image_bytes(tables.image, objects_address(&tables.objects, id));
		PREFETCH(bytes);
		if (fits && !is_evident)
			left->unread[unread_count++] =
				(struct unread){bytes, layout, id, shortcut.settled, words};
		else
			left->others[other_count++] = id;
	}
	left->unread_count = unread_count;
	left->other_count = other_count;
}

static void read_unread(struct typing_worker *local, struct leftovers *left)
{
	const struct tables tables = tables_of(local->typing);
	const struct unread *end = left->unread + left->unread_count;
	for (const struct unread *object = left->unread; object < end; object++) {
		uint64_t any = 0;
		for (unsigned rest = object->layout->typed_words & ~object->words; rest;
		     rest &= rest - 1)
			any |= load_u64(object->bytes + (size_t)__builtin_ctz(rest) * TARGET_WORD);
		if (!any && (!object->words ||
			     follow_simple(local, object->layout, object->id, object->words,
					   edges_of(&tables.edges, object->id).at)))
			__atomic_store_n(&tables.states[object->id], object->settled,
					 __ATOMIC_RELAXED);
		else
			left->others[left->other_count++] = object->id;
	}
}

/* A frontier_visitor: judges each object against its claim, and makes the claims that follow. */
static void visit_level(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	struct typing *typing = context;
	struct typing_worker *local = &typing->per_worker[worker];
	const struct tables tables = tables_of(typing);
	local->uses_channels = count >= WIDE_CALL && typing->has_channels;
	lookahead_prefetch(&typing->graph->lookahead, &tables.edges, ids, count,
			   LOOKAHEAD_TABLES(LOOKAHEAD_TABLE(tables.states),
					    LOOKAHEAD_TABLE(tables.objects.packed),
					    LOOKAHEAD_TABLE(tables.edges.words)));
	for (size_t first = 0; first < count; first += BATCH) {
		struct leftovers left;
		take_shortcuts(local, ids + first, MIN(count - first, BATCH), count - first, &left);
		read_unread(local, &left);
		for (size_t i = 0; i < left.other_count; i++)
			visit_object(local, left.others[i]);
	}
	/* Along a list, the misses of the next visit can overlap with that of the claim. */
	for (unsigned i = 0; count < PREFETCH_AHEAD && i < local->queued; i++)
		prefetch_tables(&tables, local->queue[i].id);
	claims_flush(local);
}

struct sharing {
	struct typing *typing;
	object_id id;
};

static void follow_piece(void *context, unsigned worker, size_t task)
{
	const struct sharing *sharing = context;
	struct typing *typing = sharing->typing;
	uint32_t state = __atomic_load_n(&typing->states[sharing->id], __ATOMIC_RELAXED);
	const struct shape *shape = typing->catalog->shapes[state_shape(state)];
	struct node node = typing_node(typing, sharing->id, shape);
	node.local = &typing->per_worker[worker];
	node.local->uses_channels = typing->has_channels;
	node.ceiling = BY_POINTER;
	follow_elements(&node, shape, range_at(task * BYTES_PER_PIECE, BYTES_PER_PIECE));
	claims_flush(node.local);
}

/* Shares out the large arrays that the level's visits left for all workers. */
static void visit_large_arrays(struct typing *typing)
{
	for (unsigned worker = 0; worker < typing->catalog->workers; worker++) {
		GArray *large = typing->per_worker[worker].large;
		for (; large->len; g_array_set_size(large, large->len - 1)) {
			struct sharing sharing = {typing,
						  g_array_index(large, object_id, large->len - 1)};
			uint64_t size = heap_size(typing->graph->heap, sharing.id);
			pool_run(typing->pool, pool_tasks_for(size, BYTES_PER_PIECE), follow_piece,
				 &sharing);
		}
	}
}

static void finish_level(struct typing *typing)
{
	visit_large_arrays(typing);
	if (typing->channel_states[0])
		claims_apply_channels(typing);
	bool has_disputes = false;
	for (unsigned worker = 0; worker < typing->catalog->workers; worker++)
		has_disputes |= typing->per_worker[worker].set_aside->len > 0;
	if (has_disputes)
		disputes_settle(typing);
}

void propagate_claims(struct typing *typing)
{
	for (unsigned worker = 0; worker < typing->catalog->workers; worker++)
		claims_flush(&typing->per_worker[worker]);
	for (finish_level(typing); frontier_advance(typing->frontier); finish_level(typing)) {
		typing->is_listed = false;
		frontier_visit(typing->frontier, visit_level, typing);
	}
}
