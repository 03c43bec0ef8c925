/*
 * Takes claims to the objects' states, which lie all over memory. Most wait in a queue while their
 * state is fetched. In a wide level, the few kinds that come in great numbers each get a channel
 * instead: a bit per object, which is then applied in one sweep.
 */
#pragma once

#include "names/spread.h"

/* `extent` counts for shapes that have one. The claim takes effect when the level ends. */
void claims_make(struct spread_lane *lane, object_id id, const struct shape *shape, enum rank rank,
		 struct extent extent);

void claims_queue(struct spread_lane *lane, struct claim claim);

/* The channel for claims of that state, or SPREAD_CHANNELS if all are taken. */
unsigned claims_open_channel(struct spread_lane *lane, uint32_t state);
void claims_empty_channel(struct spread_lane *lane, unsigned channel);

/* For a claim with no extent. */
static inline void claims_add(struct spread_lane *lane, object_id id, uint32_t state)
{
	unsigned channel = lane->uses_channels ? 0 : SPREAD_CHANNELS;
	while (channel < SPREAD_CHANNELS && lane->channels[channel].state != state)
		channel++;
	if (G_UNLIKELY(channel == SPREAD_CHANNELS)) {
		if (lane->uses_channels && !lane->channels[SPREAD_CHANNELS - 1].state)
			channel = claims_open_channel(lane, state);
		if (channel == SPREAD_CHANNELS)
			return claims_queue(lane, (struct claim){id, state, 0});
	}
	struct spread_channel *own = &lane->channels[channel];
	own->ids[own->count++] = id;
	if (own->count == G_N_ELEMENTS(own->ids))
		claims_empty_channel(lane, channel);
}

/* Each worker, when it has made its last claim of a task. */
void claims_flush(struct spread_lane *lane);

/* The driving thread, when a level ends. */
void claims_apply_channels(struct spread *spread);

struct extent claims_unpack_extent(struct spread *spread, uint32_t packed);
