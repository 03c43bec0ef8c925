/*
 * Flattens a type into a layout. It goes down through members, arrays and unions, adding up offsets
 * and field names. On the way, a container is replaced by its rule's stand-in, and a member by what
 * a hint says of it.
 */
#pragma once

#include "types/slots.h"

/*
 * These two are not thread-safe: call them while no worker runs, or from within catalog_ask(). The
 * first makes a new layout, and the second caches one in the shape.
 */
const struct layout *layout_compile(struct catalog *catalog, struct type *type, const char *owner,
				    const struct hint *path);
const struct layout *layout_prepare(struct catalog *catalog, const struct shape *shape);

/* layout_prepare() under the catalog's lock. */
const struct layout *layout_ask(struct catalog *catalog, unsigned worker,
				const struct shape *shape);

/* For any worker. */
static inline const struct layout *layout_of(struct catalog *catalog, unsigned worker,
					     const struct shape *shape)
{
	const struct layout *layout = shape->layout;
	return G_LIKELY(layout) ? layout : layout_ask(catalog, worker, shape);
}
