/* The keys for --by source: a closure's type, and where in the source its code is from. */
#pragma once

#include "heap/ghc/internal.h"

/* The hooks of struct heap_reader. */
void *origins_create(const struct reading *reading, struct keys *keys);
key_id origins_key(void *state, object_id id, key_id type);

/* Never NULL. For any worker. */
const struct code_name *origins_of(const struct ghc *ghc, struct info *info);

/*
 * The runtime has closures of its own for applying a function, whose code tells nothing. For one of
 * those this gives the slot of the function, which the arguments follow; else 0.
 */
target_addr origins_applied_slot(const struct ghc *ghc, target_addr address, struct info *info);
