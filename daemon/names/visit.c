#include "names/visit.h"

#include "names/claims.h"
#include "names/follow.h"
#include "names/judge.h"

enum {
	BYTES_PER_PIECE = 1 << 18, /* of a large array */
	WIDE_CALL = 256,           /* with this many ids, a level is worth the channels */
	BATCH = 128,
	AHEAD = 16,
};

static void visit_object(struct spread_lane *lane, object_id id)
{
	struct spread *spread = lane->spread;
	uint32_t state = __atomic_load_n(&spread->states[id], __ATOMIC_RELAXED);
	if (state_status(state) == STATUS_SETTLED)
		return;
	struct verdict verdict = {lane->catalog->shapes[state_shape(state)], state_rank(state)};
	struct subject subject = subject_of(spread->graph, id);
	subject.lane = lane;
	if (state_status(state) == STATUS_CLAIMED)
		verdict = judge_claim(&subject, verdict);
	const struct shape *shape = verdict.shape;
	if (!shape)
		return __atomic_store_n(&spread->states[id], 0, __ATOMIC_RELEASE);
	__atomic_store_n(&spread->states[id],
			 state_make(shape->id, STATUS_SETTLED, verdict.rank, state_revision(state)),
			 __ATOMIC_RELAXED);
	const struct layout *layout = layout_of(lane->catalog, lane->worker, shape);
	if (!subject.words || !layout->slots.count || shape->offset == SHAPE_FAR_INSIDE)
		return;
	subject.ceiling = RANK_POINTER;
	if (spread_has_extent(shape))
		subject.extent = claims_unpack_extent(spread, spread->extents[id]);
	if (!shape_is_array(shape))
		follow_slots(&subject, layout->slots, shape->offset);
	else if (subject.size <= 2 * (uint64_t)BYTES_PER_PIECE)
		follow_elements(&subject, shape, range_at(0, subject.size));
	else
		g_array_append_val(lane->large, id);
}

/*
 * Most objects are small structs of just the right size, with plain pointers to the starts of other
 * objects. For those, what follows comes to the same as visit_object(), in a fraction of the time.
 */
struct shortcut {
	uint32_t claimed, settled;   /* the states */
	const struct layout *layout; /* NULL if that claim has no shortcut */
};

static struct shortcut shortcut_for(const struct spread_lane *lane, uint32_t state)
{
	const struct shape *shape = lane->catalog->shapes[state_shape(state)];
	const struct layout *layout = shape && shape->form <= SHAPE_SINGLE ? shape->layout : NULL;
	bool applies = layout && layout->is_simple && state_status(state) == STATUS_CLAIMED &&
		       !lane->spread->is_guessing;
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

static inline struct tables tables_of(const struct spread *spread)
{
	const struct graph *graph = spread->graph;
	return (struct tables){spread->states, graph->heap->objects, graph->edges,
			       graph->heap->image};
}

static inline bool follow_simple(struct spread_lane *lane, const struct layout *layout,
				 object_id id, unsigned words, const edge *to)
{
	for (; words; words &= words - 1, to++) {
		uint32_t shape = layout->target_of_word[__builtin_ctz(words)];
		if (!shape)
			continue;
		/* Claims may be made twice, so it is not too late to leave it to visit_object(). */
		if (G_UNLIKELY(*to & OBJECT_INTERIOR || *to == id))
			return false;
		claims_add(lane, *to, state_make(shape, STATUS_CLAIMED, RANK_POINTER, 0));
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
	__builtin_prefetch(&tables->states[id], 1);
	__builtin_prefetch(&tables->objects.packed[id]);
	__builtin_prefetch(&tables->edges.words[id]);
	edges_prefetch_start(&tables->edges, id);
}

static void take_shortcuts(struct spread_lane *lane, const uint32_t *ids, size_t count,
			   size_t known, struct leftovers *left)
{
	const struct tables tables = tables_of(lane->spread);
	struct shortcut shortcut = {0};
	size_t unread_count = 0, other_count = 0;
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * (size_t)AHEAD < known) {
			prefetch_tables(&tables, ids[i + 2 * (size_t)AHEAD]);
			__builtin_prefetch(edges_of(&tables.edges, ids[i + AHEAD]).at);
		}
		object_id id = ids[i];
		uint32_t state = __atomic_load_n(&tables.states[id], __ATOMIC_RELAXED);
		if (G_UNLIKELY(state != shortcut.claimed))
			shortcut = shortcut_for(lane, state);
		const struct layout *layout = shortcut.layout;
		unsigned words = tables.edges.words[id];
		bool fits = layout && !(words & EDGE_WORDS_OTHER) &&
			    objects_size(&tables.objects, id) - layout->size < JUDGE_SURE_SLACK;
		bool is_evident = fits && layout_is_evident(layout, words);
		if (is_evident &&
		    follow_simple(lane, layout, id, words, edges_of(&tables.edges, id).at)) {
			__atomic_store_n(&tables.states[id], shortcut.settled, __ATOMIC_RELAXED);
			continue;
		}
		const uint8_t *bytes =
			image_bytes(tables.image, objects_address(&tables.objects, id));
		__builtin_prefetch(bytes);
		if (fits && !is_evident)
			left->unread[unread_count++] =
				(struct unread){bytes, layout, id, shortcut.settled, words};
		else
			left->others[other_count++] = id;
	}
	left->unread_count = unread_count;
	left->other_count = other_count;
}

static void read_unread(struct spread_lane *lane, struct leftovers *left)
{
	const struct tables tables = tables_of(lane->spread);
	const struct unread *end = left->unread + left->unread_count;
	for (const struct unread *object = left->unread; object < end; object++) {
		uint64_t any = 0;
		for (unsigned rest = object->layout->typed_words & ~object->words; rest;
		     rest &= rest - 1)
			any |= load_u64(object->bytes + (size_t)__builtin_ctz(rest) * TARGET_WORD);
		if (!any && (!object->words ||
			     follow_simple(lane, object->layout, object->id, object->words,
					   edges_of(&tables.edges, object->id).at)))
			__atomic_store_n(&tables.states[object->id], object->settled,
					 __ATOMIC_RELAXED);
		else
			left->others[left->other_count++] = object->id;
	}
}

void visit_level(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	struct spread *spread = context;
	struct spread_lane *lane = &spread->lanes[worker];
	const struct tables tables = tables_of(spread);
	lane->uses_channels = count >= WIDE_CALL && spread->has_channels;
	lookahead_prefetch(&spread->graph->lookahead, &tables.edges, ids, count,
			   LOOKAHEAD_TABLES(LOOKAHEAD_TABLE(tables.states),
					    LOOKAHEAD_TABLE(tables.objects.packed),
					    LOOKAHEAD_TABLE(tables.edges.words)));
	for (size_t first = 0; first < count; first += BATCH) {
		struct leftovers left;
		take_shortcuts(lane, ids + first, MIN(count - first, BATCH), count - first, &left);
		read_unread(lane, &left);
		for (size_t i = 0; i < left.other_count; i++)
			visit_object(lane, left.others[i]);
	}
	/* Along a list, the misses of the next visit can overlap with that of the claim. */
	for (unsigned i = 0; count < AHEAD && i < lane->queued; i++)
		prefetch_tables(&tables, lane->queue[i].id);
	claims_flush(lane);
}

struct sharing {
	struct spread *spread;
	object_id id;
};

static void follow_piece(void *context, unsigned worker, size_t task)
{
	const struct sharing *sharing = context;
	struct spread *spread = sharing->spread;
	uint32_t state = __atomic_load_n(&spread->states[sharing->id], __ATOMIC_RELAXED);
	const struct shape *shape = spread->catalog->shapes[state_shape(state)];
	struct subject subject = spread_subject(spread, sharing->id, shape);
	subject.lane = &spread->lanes[worker];
	subject.lane->uses_channels = spread->has_channels;
	subject.ceiling = RANK_POINTER;
	follow_elements(&subject, shape, range_at(task * BYTES_PER_PIECE, BYTES_PER_PIECE));
	claims_flush(subject.lane);
}

void visit_large_arrays(struct spread *spread)
{
	for (unsigned worker = 0; worker < spread->catalog->workers; worker++) {
		GArray *large = spread->lanes[worker].large;
		for (; large->len; g_array_set_size(large, large->len - 1)) {
			struct sharing sharing = {spread,
						  g_array_index(large, object_id, large->len - 1)};
			uint64_t size = heap_size(spread->graph->heap, sharing.id);
			pool_run(spread->pool, pool_tasks_for(size, BYTES_PER_PIECE), follow_piece,
				 &sharing);
		}
	}
}
