#include "names/spread.h"

#include "names/disputes.h"
#include "names/follow.h"
#include "names/judge.h"

enum {
	IDS_PER_TASK = 1 << 14,
	BYTES_PER_PIECE = 1 << 18, /* of a large array */
	AHEAD = 8,
};

#define IS_RING (UINT32_C(1) << 31)

struct spread *spread_create(struct pool *pool)
{
	struct spread *spread = g_new0(struct spread, 1);
	spread->pool = pool;
	spread->frontier = frontier_create(pool);
	spread->lanes = pool_alloc_lanes(pool, sizeof(struct spread_lane));
	for (unsigned i = 0; i < pool_workers(pool); i++)
		spread->lanes[i] = (struct spread_lane){
			.spread = spread,
			.worker = i,
			.set_aside = g_array_new(FALSE, FALSE, sizeof(struct claim)),
			.large = g_array_new(FALSE, FALSE, sizeof(object_id)),
		};
	spread->rings = g_array_new(FALSE, FALSE, sizeof(struct extent));
	pthread_mutex_init(&spread->rings_lock, NULL);
	return spread;
}

void spread_destroy(struct spread *spread)
{
	for (unsigned i = 0; i < pool_workers(spread->pool); i++) {
		g_array_unref(spread->lanes[i].set_aside);
		g_array_unref(spread->lanes[i].large);
	}
	g_aligned_free(spread->lanes);
	frontier_destroy(spread->frontier);
	g_array_unref(spread->rings);
	pthread_mutex_destroy(&spread->rings_lock);
	big_array_release(&spread->state_memory);
	big_array_release(&spread->extent_memory);
	big_array_release(&spread->unnamed_memory);
	g_free(spread);
}

void spread_reset(struct spread *spread, struct catalog *catalog, const struct graph *graph)
{
	size_t count = align_up(graph->heap->count, 64);
	spread->catalog = catalog;
	spread->graph = graph;
	spread->is_guessing = spread->is_listed = false;
	spread->states = big_array_reserve(&spread->state_memory, count * sizeof(uint32_t));
	spread->extents = big_array_reserve(&spread->extent_memory, count * sizeof(uint32_t));
	spread->unnamed = big_array_reserve(&spread->unnamed_memory, count / 8);
	g_array_set_size(spread->rings, 0);
	frontier_reset(spread->frontier, graph->heap->count);
	for (unsigned i = 0; i < pool_workers(spread->pool); i++)
		spread->lanes[i].catalog = catalog;
}

uint32_t spread_pack_extent(struct spread *spread, struct extent extent)
{
	if (!extent.first || !extent.count)
		return MIN(extent.count, IS_RING - 1);
	pthread_mutex_lock(&spread->rings_lock);
	uint32_t packed = IS_RING | spread->rings->len;
	g_array_append_val(spread->rings, extent);
	pthread_mutex_unlock(&spread->rings_lock);
	return packed;
}

struct extent spread_unpack_extent(struct spread *spread, uint32_t packed)
{
	if (!(packed & IS_RING))
		return (struct extent){.count = packed};
	pthread_mutex_lock(&spread->rings_lock);
	struct extent extent = g_array_index(spread->rings, struct extent, packed & ~IS_RING);
	pthread_mutex_unlock(&spread->rings_lock);
	return extent;
}

struct subject spread_subject(struct spread *spread, object_id id, const struct shape *shape)
{
	struct subject subject = subject_of(spread->graph, id);
	if (spread_has_extent(shape))
		subject.extent = spread_unpack_extent(
			spread, __atomic_load_n(&spread->extents[id], __ATOMIC_RELAXED));
	return subject;
}

static void apply(struct spread_lane *lane, const struct claim *claim)
{
	struct spread *spread = lane->spread;
	uint32_t *place = &spread->states[claim->id];
	uint32_t state = __atomic_load_n(place, __ATOMIC_RELAXED);
	if (!state && __atomic_compare_exchange_n(place, &state, claim->state, false,
						  __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
		if (spread_has_extent(lane->catalog->shapes[state_shape(claim->state)]))
			__atomic_store_n(&spread->extents[claim->id], claim->extent,
					 __ATOMIC_RELAXED);
		frontier_push(spread->frontier, lane->worker, claim->id);
	} else if (disputes_may_change(lane, state, claim)) {
		g_array_append_val(lane->set_aside, *claim);
	}
}

void spread_flush(struct spread_lane *lane)
{
	for (unsigned i = 0; i < lane->queued; i++)
		apply(lane, &lane->queue[i]);
	lane->queued = 0;
}

void spread_claim(struct spread_lane *lane, object_id id, const struct shape *shape, enum rank rank,
		  struct extent extent)
{
	struct spread *spread = lane->spread;
	if (!shape || (spread->is_guessing && spread->graph->reached[id]))
		return;
	if (lane->queued == SPREAD_QUEUE)
		spread_flush(lane);
	__builtin_prefetch(&spread->states[id], 1);
	lane->queue[lane->queued++] = (struct claim){
		id,
		state_make(shape->id, STATUS_CLAIMED, spread->is_guessing ? RANK_GUESS : rank, 0),
		extent.count ? spread_pack_extent(spread, extent) : 0};
}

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
	if (!verdict.shape)
		return __atomic_store_n(&spread->states[id], 0, __ATOMIC_RELEASE);
	__atomic_store_n(
		&spread->states[id],
		state_make(verdict.shape->id, STATUS_SETTLED, verdict.rank, state_revision(state)),
		__ATOMIC_RELAXED);
	const struct layout *layout = layout_of(lane->catalog, lane->worker, verdict.shape);
	if (!subject.words || !layout->slots.count || verdict.shape->offset == SHAPE_FAR_INSIDE)
		return;
	subject.ceiling = RANK_POINTER;
	if (spread_has_extent(verdict.shape))
		subject.extent = spread_unpack_extent(spread, spread->extents[id]);
	if (!shape_is_array(verdict.shape))
		follow_slots(&subject, layout->slots, verdict.shape->offset);
	else if (subject.size <= 2 * (uint64_t)BYTES_PER_PIECE)
		follow_elements(&subject, verdict.shape, range_at(0, subject.size));
	else
		g_array_append_val(lane->large, id);
}

static void prefetch_tables(const struct spread *spread, object_id id)
{
	const struct graph *graph = spread->graph;
	__builtin_prefetch(&spread->states[id], 1);
	__builtin_prefetch(&graph->heap->objects.packed[id]);
	__builtin_prefetch(&graph->heap->flags[id]);
	__builtin_prefetch(&graph->edges.words[id]);
	__builtin_prefetch(&graph->edges.starts[id + (id >> EDGES_BATCH_SHIFT)]);
}

static void prefetch_contents(const struct spread *spread, object_id id)
{
	__builtin_prefetch(edges_of(&spread->graph->edges, id).at);
	__builtin_prefetch(heap_bytes(spread->graph->heap, id));
}

static void visit_level(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	struct spread *spread = context;
	struct spread_lane *lane = &spread->lanes[worker];
	for (size_t i = 0; i < count; i++) {
		if (i + 2 * (size_t)AHEAD < count)
			prefetch_tables(spread, ids[i + 2 * (size_t)AHEAD]);
		if (i + AHEAD < count)
			prefetch_contents(spread, ids[i + AHEAD]);
		visit_object(lane, ids[i]);
	}
	/* Along a list, the misses of the next visit can overlap with that of the claim. */
	for (unsigned i = 0; count < AHEAD && i < lane->queued; i++)
		prefetch_tables(spread, lane->queue[i].id);
	spread_flush(lane);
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
	subject.ceiling = RANK_POINTER;
	follow_elements(&subject, shape, range_at(task * BYTES_PER_PIECE, BYTES_PER_PIECE));
	spread_flush(subject.lane);
}

static void finish_level(struct spread *spread)
{
	const struct spread_lane *end = spread->lanes + spread->catalog->workers;
	bool has_disputes = false;
	for (struct spread_lane *lane = spread->lanes; lane < end; lane++) {
		for (; lane->large->len; g_array_set_size(lane->large, lane->large->len - 1)) {
			struct sharing sharing = {spread, g_array_index(lane->large, object_id,
									lane->large->len - 1)};
			uint64_t size = heap_size(spread->graph->heap, sharing.id);
			pool_run(spread->pool, pool_tasks_for(size, BYTES_PER_PIECE), follow_piece,
				 &sharing);
		}
	}
	for (const struct spread_lane *lane = spread->lanes; lane < end; lane++)
		has_disputes |= lane->set_aside->len > 0;
	if (has_disputes)
		disputes_settle(spread);
}

void spread_run(struct spread *spread)
{
	spread_flush(&spread->lanes[0]);
	for (finish_level(spread); frontier_advance(spread->frontier); finish_level(spread)) {
		spread->is_listed = false;
		frontier_visit(spread->frontier, visit_level, spread);
	}
}

static void list_unnamed(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	struct spread *spread = context;
	size_t end = MIN((task + 1) * IDS_PER_TASK, spread->graph->heap->count);
	uint32_t last_named = state_make(0, STATUS_SETTLED, RANK_RUNTIME, 0);
	for (size_t first = task * IDS_PER_TASK; first < end; first += 64) {
		uint64_t bits = 0;
		for (size_t id = first; id < MIN(first + 64, end); id++) {
			uint32_t state = spread->states[id];
			if (state == last_named)
				continue;
			if (state_rank(state) == RANK_RUNTIME || spread_typed_shape(spread, state))
				last_named = state;
			else
				bits |= UINT64_C(1) << id % 64;
		}
		spread->unnamed[first / 64] = bits;
	}
}

void spread_list_unnamed(struct spread *spread)
{
	if (!spread->is_listed)
		pool_run(spread->pool, pool_tasks_for(spread->graph->heap->count, IDS_PER_TASK),
			 list_unnamed, spread);
	spread->is_listed = true;
}

struct sweep {
	struct spread *spread;
	spread_visitor *visit;
	void *context;
};

static void sweep_unnamed(void *context, unsigned worker, size_t task)
{
	const struct sweep *sweep = context;
	struct spread *spread = sweep->spread;
	size_t end = MIN((task + 1) * IDS_PER_TASK, spread->graph->heap->count);
	for (size_t first = task * IDS_PER_TASK; first < end; first += 64)
		for (uint64_t bits = spread->unnamed[first / 64]; bits; bits &= bits - 1)
			sweep->visit(sweep->context, &spread->lanes[worker],
				     first + __builtin_ctzll(bits));
	spread_flush(&spread->lanes[worker]);
}

void spread_each_unnamed(struct spread *spread, spread_visitor *visit, void *context)
{
	struct sweep sweep = {spread, visit, context};
	spread_list_unnamed(spread);
	pool_run(spread->pool, pool_tasks_for(spread->graph->heap->count, IDS_PER_TASK),
		 sweep_unnamed, &sweep);
}
