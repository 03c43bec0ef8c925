/* The table of objects: an address and a size for each id, in one word. */
#pragma once

#include <glib.h>

#include "base/address.h"

typedef uint32_t object_id;

/* Ids leave their top bit free, for saying that a pointer is not to the object's start. */
#define OBJECT_INTERIOR (UINT32_C(1) << 31)
#define NO_OBJECT (OBJECT_INTERIOR - 1)
#define MAX_OBJECTS (NO_OBJECT - 1)

enum {
	OBJECT_SIZE_BITS = 16,
	OBJECT_IS_LARGE = (1 << OBJECT_SIZE_BITS) - 1, /* in place of a size of this or more */
};

struct objects {
	const uint64_t *packed;
	const GArray *large; /* the ranges of the large ones, in order */
};

static inline uint64_t objects_pack(target_addr address, uint64_t size)
{
	return address << OBJECT_SIZE_BITS | MIN(size, (uint64_t)OBJECT_IS_LARGE);
}

static inline target_addr objects_address(const struct objects *objects, object_id id)
{
	return objects->packed[id] >> OBJECT_SIZE_BITS;
}

G_GNUC_PURE uint64_t objects_large_size(const struct objects *objects, target_addr address);

static inline uint64_t objects_size(const struct objects *objects, object_id id)
{
	uint64_t size = objects->packed[id] & OBJECT_IS_LARGE;
	if (G_LIKELY(size != OBJECT_IS_LARGE))
		return size;
	return objects_large_size(objects, objects_address(objects, id));
}

/* The first id from `low` up to `high` whose object starts at or after the address, or `high`. */
G_GNUC_PURE object_id objects_search(const struct objects *objects, object_id low, object_id high,
				     target_addr address);
