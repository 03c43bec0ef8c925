/*
 * Writes claims into the claimed objects' states, which are random accesses, without waiting for
 * each cache miss. Most claims wait in a short queue while their state is prefetched. In a wide
 * level, the first few distinct claims each get a channel instead: a frontier that collects their
 * objects, and is applied in one ordered sweep. A claim that conflicts is set aside for disputes.h.
 */
#pragma once

#include "names/typing.h"

/*
 * Claims that the object has this shape, with effect from the end of the level. `used` matters only
 * if typing_has_elements().
 */
void claims_make(struct typing_worker *local, object_id id, const struct shape *shape,
		 enum claim_evidence evidence, struct elements used);

/* For an object whose own bytes have said what it is, so that it is not judged. */
void claims_recognise(struct typing_worker *local, object_id id, const struct shape *shape);

void claims_queue(struct typing_worker *local, struct claim claim);

/* The channel for claims of that state, or TYPING_CHANNELS if all are taken. */
unsigned claims_open_channel(struct typing_worker *local, uint32_t state);
void claims_empty_channel(struct typing_worker *local, unsigned channel);

/* The fast path, for a shape that does not record its elements in use. */
static inline void claims_add(struct typing_worker *local, object_id id, uint32_t state)
{
	unsigned channel = local->uses_channels ? 0 : TYPING_CHANNELS;
	while (channel < TYPING_CHANNELS && local->channels[channel].state != state)
		channel++;
	if (G_UNLIKELY(channel == TYPING_CHANNELS)) {
		if (local->uses_channels && !local->channels[TYPING_CHANNELS - 1].state)
			channel = claims_open_channel(local, state);
		if (channel == TYPING_CHANNELS)
			return claims_queue(local, (struct claim){id, state, 0});
	}
	struct typing_channel *own = &local->channels[channel];
	own->ids[own->count++] = id;
	if (own->count == G_N_ELEMENTS(own->ids))
		claims_empty_channel(local, channel);
}

/* Each worker, when it has made its last claim of a task. */
void claims_flush(struct typing_worker *local);

/* The driving thread, when a level ends. */
void claims_apply_channels(struct typing *typing);
