/* Where in the source a closure was made, from an info-table map, symbols or DWARF's lines. */
#pragma once

#include "heap/reader.h"

struct origins;

/* For the thread that drives the analysis. NULL, with no harm done, if there is no Haskell heap. */
struct origins *origins_create(const struct heap *heap, struct keys *keys, struct notes *notes);
void origins_destroy(struct origins *origins);

/* For any worker: the object's key, followed by whatever is known of its origin. */
key_id origins_key(struct origins *origins, object_id id, key_id type);
