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

static inline bool follow_simple(struct spread_lane *lane, const struct layout *layout,
				 object_id id, unsigned words)
{
	const edge *to = edges_of(&lane->spread->graph->edges, id).at;
	for (; words; words &= words - 1, to++) {
		uint32_t shape = layout->target_of_word[__builtin_ctz(words)];
		/* Claims may be made twice, so it is not too late to leave it to visit_object(). */
		if (shape && (*to & OBJECT_INTERIOR || *to == id))
			return false;
		if (shape)
			claims_add(lane, *to, state_make(shape, STATUS_CLAIMED, RANK_POINTER, 0));
	}
	return true;
}

struct leftovers {
	object_id unread[BATCH]; /* the shortcut holds if their other pointers are null */
	object_id others[BATCH];
	size_t unread_count, other_count;
};

/* gcc takes a function of nothing but prefetches to have no effect, and drops its calls. */
static inline __attribute__((always_inline)) void prefetch_tables(const struct spread *spread,
								  object_id id)
{
	const struct graph *graph = spread->graph;
	__builtin_prefetch(&spread->states[id], 1);
	__builtin_prefetch(&graph->heap->objects.packed[id]);
	__builtin_prefetch(&graph->edges.words[id]);
	edges_prefetch_start(&graph->edges, id);
}

static void take_shortcuts(struct spread_lane *lane, const uint32_t *ids, size_t count,
			   size_t known, struct leftovers *left)
{
	struct spread *spread = lane->spread;
	const struct graph *graph = spread->graph;
	struct shortcut shortcut = {0};
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * (size_t)AHEAD < known) {
			prefetch_tables(spread, ids[i + 2 * (size_t)AHEAD]);
			__builtin_prefetch(edges_of(&graph->edges, ids[i + AHEAD]).at);
		}
		object_id id = ids[i];
		uint32_t state = __atomic_load_n(&spread->states[id], __ATOMIC_RELAXED);
		if (state != shortcut.claimed)
			shortcut = shortcut_for(lane, state);
		const struct layout *layout = shortcut.layout;
		unsigned words = graph->edges.words[id];
		if (layout && !(words & EDGE_WORDS_OTHER) &&
		    heap_size(graph->heap, id) - layout->size < JUDGE_SURE_SLACK) {
			if (!layout_is_evident(layout, words)) {
				__builtin_prefetch(heap_bytes(graph->heap, id));
				left->unread[left->unread_count++] = id;
				continue;
			}
			if (follow_simple(lane, layout, id, words)) {
				__atomic_store_n(&spread->states[id], shortcut.settled,
						 __ATOMIC_RELAXED);
				continue;
			}
		}
		__builtin_prefetch(heap_bytes(graph->heap, id));
		left->others[left->other_count++] = id;
	}
}

static void read_unread(struct spread_lane *lane, struct leftovers *left)
{
	struct spread *spread = lane->spread;
	const struct graph *graph = spread->graph;
	struct shortcut shortcut = {0};
	for (const object_id *id = left->unread; id < left->unread + left->unread_count; id++) {
		uint32_t state = __atomic_load_n(&spread->states[*id], __ATOMIC_RELAXED);
		if (state != shortcut.claimed)
			shortcut = shortcut_for(lane, state);
		const uint8_t *bytes = heap_bytes(graph->heap, *id);
		unsigned words = graph->edges.words[*id];
		uint64_t any = !shortcut.layout;
		for (unsigned rest = any ? 0 : shortcut.layout->typed_words & ~words; rest;
		     rest &= rest - 1)
			any |= load_u64(bytes + (size_t)__builtin_ctz(rest) * TARGET_WORD);
		if (!any && (!words || follow_simple(lane, shortcut.layout, *id, words)))
			__atomic_store_n(&spread->states[*id], shortcut.settled, __ATOMIC_RELAXED);
		else
			left->others[left->other_count++] = *id;
	}
}

void visit_level(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	struct spread *spread = context;
	struct spread_lane *lane = &spread->lanes[worker];
	lane->uses_channels = count >= WIDE_CALL && spread->has_channels;
	for (size_t first = 0; first < count; first += BATCH) {
		struct leftovers left;
		left.unread_count = left.other_count = 0;
		take_shortcuts(lane, ids + first, MIN(count - first, BATCH), count - first, &left);
		read_unread(lane, &left);
		for (size_t i = 0; i < left.other_count; i++)
			visit_object(lane, left.others[i]);
	}
	/* Along a list, the misses of the next visit can overlap with that of the claim. */
	for (unsigned i = 0; count < AHEAD && i < lane->queued; i++)
		prefetch_tables(spread, lane->queue[i].id);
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
