/*
 * Turns sightings into items. Each one whose type agrees with the bytes there is followed as an
 * object would be, which leads to more sightings and to claims on real objects. Items are not in
 * the table of objects yet, so this goes by address, on one thread. They may still overlap.
 */
#pragma once

#include "names/pools/sightings.h"

/* Goes on until nothing is left to follow, and returns the items, as struct sighting. */
GArray *items_discover(struct typing *typing);

/* The item as a node. */
struct node items_node(struct typing *typing, const struct sighting *item);
