#include "names/spread.h"

#include "names/claims.h"
#include "names/disputes.h"
#include "names/visit.h"

enum {
	IDS_PER_TASK = 1 << SPREAD_REGION_SHIFT,
	/* The states of fewer objects stay in the cache, where channels gain nothing. */
	MANY_OBJECTS = 1 << 17,
};

struct spread *spread_create(struct pool *pool)
{
	struct spread *spread = g_new0(struct spread, 1);
	spread->pool = pool;
	spread->frontier = frontier_create(pool);
	for (unsigned i = 0; i < SPREAD_CHANNELS; i++)
		spread->channels[i] = frontier_create(pool);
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
	for (unsigned i = 0; i < SPREAD_CHANNELS; i++)
		frontier_destroy(spread->channels[i]);
	g_array_unref(spread->rings);
	pthread_mutex_destroy(&spread->rings_lock);
	big_array_release(&spread->state_memory);
	big_array_release(&spread->extent_memory);
	big_array_release(&spread->unnamed_memory);
	g_free(spread->has_unnamed);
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
	spread->has_unnamed = g_renew(bool, spread->has_unnamed, count / IDS_PER_TASK + 1);
	g_array_set_size(spread->rings, 0);
	frontier_reset(spread->frontier, graph->heap->count);
	spread->has_channels = count >= MANY_OBJECTS;
	for (unsigned i = 0; i < SPREAD_CHANNELS && spread->has_channels; i++)
		frontier_reset(spread->channels[i], graph->heap->count);
	for (unsigned i = 0; i < pool_workers(spread->pool); i++)
		spread->lanes[i].catalog = catalog;
}

void spread_trim(struct spread *spread)
{
	frontier_trim(spread->frontier);
	for (unsigned i = 0; i < SPREAD_CHANNELS; i++)
		frontier_trim(spread->channels[i]);
	big_array_release(&spread->unnamed_memory);
}

struct subject spread_subject(struct spread *spread, object_id id, const struct shape *shape)
{
	struct subject subject = subject_of(spread->graph, id);
	if (spread_has_extent(shape))
		subject.extent = claims_unpack_extent(
			spread, __atomic_load_n(&spread->extents[id], __ATOMIC_RELAXED));
	return subject;
}

static void finish_level(struct spread *spread)
{
	visit_large_arrays(spread);
	if (spread->channel_states[0])
		claims_apply_channels(spread);
	bool has_disputes = false;
	for (unsigned worker = 0; worker < spread->catalog->workers; worker++)
		has_disputes |= spread->lanes[worker].set_aside->len > 0;
	if (has_disputes)
		disputes_settle(spread);
}

void spread_run(struct spread *spread)
{
	claims_flush(&spread->lanes[0]);
	for (finish_level(spread); frontier_advance(spread->frontier); finish_level(spread)) {
		spread->is_listed = false;
		frontier_visit(spread->frontier, visit_level, spread);
	}
}

static void list_unnamed(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	struct spread *spread = context;
	size_t end = MIN((task + 1) * IDS_PER_TASK, spread->graph->heap->count);
	uint64_t any = 0;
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
		any |= spread->unnamed[first / 64] = bits;
	}
	spread->has_unnamed[task] = any != 0;
}

static void update_unnamed(struct spread *spread)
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
	claims_flush(&spread->lanes[worker]);
}

void spread_each_unnamed(struct spread *spread, spread_visitor *visit, void *context)
{
	struct sweep sweep = {spread, visit, context};
	update_unnamed(spread);
	pool_run(spread->pool, pool_tasks_for(spread->graph->heap->count, IDS_PER_TASK),
		 sweep_unnamed, &sweep);
}
