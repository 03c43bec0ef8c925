/*
 * GLib's slice allocator, which it had until 2.76, cuts small objects from slabs and keeps the
 * freed ones. A slab is reachable for as long as it exists, so what is lost in it does not show.
 */
#pragma once

#include "heap/heap.h"

/* Whether the target has a GLib that is old enough. */
bool gslice_may_be_used(const struct image *image);
bool gslice_is_slab(const struct heap *heap, object_id id);

/* Says how to turn the allocator off, if the heap has slabs. */
void gslice_advise(const struct heap *heap, struct notes *notes);
