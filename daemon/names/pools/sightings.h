/*
 * A sighting is a typed pointer into a block much larger than its type, or into a mapping of the
 * program's own: a sign of an item in a pool. Propagation only collects them. items.h follows them,
 * and pools.h decides which blocks are pools.
 */
#pragma once

#include "names/pools/gslice.h"
#include "names/typing.h"

enum {
	POOL_MIN_SIZE = 512
};

/* Before the first claim. It finds the mappings that may have items. */
void sightings_start(struct typing *typing);

/* Keeps it if a pool could be there. `from` has the pointer. For any worker. */
void sightings_add(const struct node *from, struct sighting sighting);

/* For an item in that block whose own bytes have said what it is. Its evidence is BY_RUNTIME. */
void sightings_add_recognised(struct typing_worker *local, object_id block, struct range item,
			      const struct shape *shape);

static inline bool sightings_is_slab(const struct typing *typing, object_id id)
{
	return typing->has_slices && gslice_is_slab(typing->graph->heap, id);
}

static inline bool sightings_may_be_pool(const struct typing *typing, object_id id)
{
	return heap_size(typing->graph->heap, id) >= POOL_MIN_SIZE || sightings_is_slab(typing, id);
}

/* Whether it is known to be a pool, so that nothing is to be taken for all of it. */
static inline bool sightings_is_pool(const struct typing *typing, object_id id)
{
	return (G_UNLIKELY(typing->known_pools) &&
		g_hash_table_contains(typing->known_pools, GUINT_TO_POINTER(id))) ||
	       sightings_is_slab(typing, id);
}

/* False if what the block is now taken for leaves no room for such an item. */
bool sightings_has_room(const struct typing *typing, const struct sighting *sighting);

static inline bool sighting_is_data(const struct sighting *sighting)
{
	return sighting->shape->type->kind == TYPE_SCALAR;
}
