#include "names/claims.h"

#include "names/disputes.h"

void claims_make(struct typing_worker *local, object_id id, const struct shape *shape,
		 enum claim_evidence evidence, struct elements used)
{
	struct typing *typing = local->typing;
	if (!shape || (typing->is_guessing && typing->graph->reached[id]))
		return;
	uint32_t state =
		state_make(shape->id, STATUS_CLAIMED, typing->is_guessing ? BY_GUESS : evidence, 0);
	if (typing_has_elements(shape))
		claims_queue(local, (struct claim){id, state, typing_pack_elements(typing, used)});
	else
		claims_add(local, id, state);
}

void claims_recognise(struct typing_worker *local, object_id id, const struct shape *shape)
{
	if (shape && shape->type->size <= heap_size(local->typing->graph->heap, id))
		claims_queue(
			local,
			(struct claim){id, state_make(shape->id, STATUS_JUDGED, BY_VTABLE, 0), 0});
}

static void apply_queue(struct typing_worker *local)
{
	struct typing *typing = local->typing;
	for (const struct claim *claim = local->queue; claim < local->queue + local->queued;
	     claim++) {
		uint32_t *place = &typing->states[claim->id];
		uint32_t state = __atomic_load_n(place, __ATOMIC_RELAXED);
		if (!state && __atomic_compare_exchange_n(place, &state, claim->state, false,
							  __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
			if (typing_has_elements(local->catalog->shapes[state_shape(claim->state)]))
				__atomic_store_n(&typing->used[claim->id], claim->used,
						 __ATOMIC_RELAXED);
			frontier_push(typing->frontier, local->worker, claim->id);
		} else if (disputes_may_change(local, state, claim)) {
			g_array_append_val(local->set_aside, *claim);
		}
	}
	local->queued = 0;
}

void claims_queue(struct typing_worker *local, struct claim claim)
{
	if (local->queued == TYPING_QUEUE)
		apply_queue(local);
	PREFETCH(&local->typing->states[claim.id]);
	local->queue[local->queued++] = claim;
}

/* Which claims get one depends on the workers' timing, but a channel changes no result. */
unsigned claims_open_channel(struct typing_worker *local, uint32_t state)
{
	struct typing *typing = local->typing;
	for (unsigned channel = 0; channel < TYPING_CHANNELS; channel++) {
		uint32_t taken = 0;
		if (__atomic_compare_exchange_n(&typing->channel_states[channel], &taken, state,
						false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
			taken = state;
		local->channels[channel].state = taken;
		if (taken == state)
			return channel;
	}
	return TYPING_CHANNELS;
}

void claims_empty_channel(struct typing_worker *local, unsigned channel)
{
	struct typing_channel *own = &local->channels[channel];
	frontier_push_all(local->typing->channels[channel], local->worker, own->ids, own->count);
	own->count = 0;
}

void claims_flush(struct typing_worker *local)
{
	apply_queue(local);
	for (unsigned channel = 0; local->uses_channels && channel < TYPING_CHANNELS; channel++)
		claims_empty_channel(local, channel);
	local->uses_channels = false;
}

struct delivery {
	struct typing *typing;
	uint32_t state;
};

static void deliver(void *context, unsigned worker, const uint32_t *ids, size_t count)
{
	enum {
		AHEAD = 32
	};
	const struct delivery *delivery = context;
	struct typing *typing = delivery->typing;
	struct typing_worker *local = &typing->per_worker[worker];
	uint32_t *states = typing->states;
	for (size_t i = 0; i < count; i++) {
		if (i + AHEAD < count)
			PREFETCH(&states[ids[i + AHEAD]]);
		if (G_LIKELY(!states[ids[i]])) {
			states[ids[i]] = delivery->state;
			continue;
		}
		struct claim claim = {ids[i], delivery->state, 0};
		if (disputes_may_change(local, states[ids[i]], &claim))
			g_array_append_val(local->set_aside, claim);
	}
}

void claims_apply_channels(struct typing *typing)
{
	for (unsigned channel = 0; channel < TYPING_CHANNELS && typing->channel_states[channel];
	     channel++) {
		struct delivery delivery = {typing, typing->channel_states[channel]};
		if (frontier_advance(typing->channels[channel]))
			frontier_visit(typing->channels[channel], deliver, &delivery);
		/*
		 * Pushing all is harmless: an object claimed before is either skipped or due
		 * anyway.
		 */
		frontier_push_level(typing->frontier, typing->channels[channel]);
		typing->channel_states[channel] = 0;
		for (unsigned worker = 0; worker < typing->catalog->workers; worker++)
			typing->per_worker[worker].channels[channel].state = 0;
	}
}
