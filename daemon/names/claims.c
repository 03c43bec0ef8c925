#include "names/claims.h"

#include "names/disputes.h"

#define IS_RING (UINT32_C(1) << 31)

static uint32_t pack_extent(struct spread *spread, struct extent extent)
{
	if (!extent.first || !extent.count)
		return MIN(extent.count, IS_RING - 1);
	pthread_mutex_lock(&spread->rings_lock);
	uint32_t packed = IS_RING | spread->rings->len;
	g_array_append_val(spread->rings, extent);
	pthread_mutex_unlock(&spread->rings_lock);
	return packed;
}

struct extent claims_unpack_extent(struct spread *spread, uint32_t packed)
{
	if (!(packed & IS_RING))
		return (struct extent){.count = packed};
	pthread_mutex_lock(&spread->rings_lock);
	struct extent extent = g_array_index(spread->rings, struct extent, packed & ~IS_RING);
	pthread_mutex_unlock(&spread->rings_lock);
	return extent;
}

void claims_make(struct spread_lane *lane, object_id id, const struct shape *shape, enum rank rank,
		 struct extent extent)
{
	struct spread *spread = lane->spread;
	if (!shape || (spread->is_guessing && spread->graph->reached[id]))
		return;
	uint32_t state =
		state_make(shape->id, STATUS_CLAIMED, spread->is_guessing ? RANK_GUESS : rank, 0);
	if (spread_has_extent(shape))
		claims_queue(lane, (struct claim){id, state, pack_extent(spread, extent)});
	else
		claims_add(lane, id, state);
}

static void apply_queue(struct spread_lane *lane)
{
	struct spread *spread = lane->spread;
	for (const struct claim *claim = lane->queue; claim < lane->queue + lane->queued; claim++) {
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
	lane->queued = 0;
}

void claims_queue(struct spread_lane *lane, struct claim claim)
{
	if (lane->queued == SPREAD_QUEUE)
		apply_queue(lane);
	__builtin_prefetch(&lane->spread->states[claim.id], 1);
	lane->queue[lane->queued++] = claim;
}

/* Which claims get one depends on the workers' timing, but a channel changes no result. */
unsigned claims_open_channel(struct spread_lane *lane, uint32_t state)
{
	struct spread *spread = lane->spread;
	for (unsigned channel = 0; channel < SPREAD_CHANNELS; channel++) {
		uint32_t taken = 0;
		if (__atomic_compare_exchange_n(&spread->channel_states[channel], &taken, state,
						false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
			taken = state;
		lane->channels[channel].state = taken;
		if (taken == state)
			return channel;
	}
	return SPREAD_CHANNELS;
}

void claims_empty_channel(struct spread_lane *lane, unsigned channel)
{
	struct spread_channel *own = &lane->channels[channel];
	frontier_push_all(lane->spread->channels[channel], lane->worker, own->ids, own->count);
	own->count = 0;
}

void claims_flush(struct spread_lane *lane)
{
	apply_queue(lane);
	for (unsigned channel = 0; lane->uses_channels && channel < SPREAD_CHANNELS; channel++)
		claims_empty_channel(lane, channel);
	lane->uses_channels = false;
}

struct delivery {
	struct spread *spread;
	uint32_t state;
};

static void deliver(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	enum {
		AHEAD = 32
	};
	const struct delivery *delivery = context;
	struct spread *spread = delivery->spread;
	struct spread_lane *lane = &spread->lanes[worker];
	uint32_t *states = spread->states;
	for (size_t i = 0; i < count; i++) {
		if (i + AHEAD < count)
			__builtin_prefetch(&states[ids[i + AHEAD]], 1);
		if (G_LIKELY(!states[ids[i]])) {
			states[ids[i]] = delivery->state;
			continue;
		}
		struct claim claim = {ids[i], delivery->state, 0};
		if (disputes_may_change(lane, states[ids[i]], &claim))
			g_array_append_val(lane->set_aside, claim);
	}
}

void claims_apply_channels(struct spread *spread)
{
	for (unsigned channel = 0; channel < SPREAD_CHANNELS && spread->channel_states[channel];
	     channel++) {
		struct delivery delivery = {spread, spread->channel_states[channel]};
		if (frontier_advance(spread->channels[channel]))
			frontier_visit(spread->channels[channel], deliver, &delivery);
		/* One that was claimed before is settled by its turn, or due anyway. */
		frontier_push_level(spread->frontier, spread->channels[channel]);
		spread->channel_states[channel] = 0;
		for (unsigned worker = 0; worker < spread->catalog->workers; worker++)
			spread->lanes[worker].channels[channel].state = 0;
	}
}
