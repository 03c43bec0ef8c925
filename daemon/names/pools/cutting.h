/*
 * Carries the types over to a heap whose pools are cut up. The heap is first named with its pools
 * whole, since the rest of each is called after that name. Types are not propagated again.
 */
#pragma once

#include "names/name.h"
#include "names/pools/pools.h"

struct cutting;

/* Takes over the pools, and keeps the objects' states. Before the table of names is built. */
struct cutting *cutting_create(const struct typing *typing, struct pools *pools);
void cutting_destroy(struct cutting *cutting);

/* Cuts the heap, and gives each new id its state. `names` are those of the whole blocks. */
void cutting_apply(struct cutting *cutting, struct typing *typing, struct heap *heap,
		   const struct names *names, const struct keys *keys);
