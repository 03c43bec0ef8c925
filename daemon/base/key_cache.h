/*
 * One worker's memory of which key a short run of numbers stands for, so that a key's text is
 * built once and not per object. A zeroed struct is empty.
 */
#pragma once

#include <stddef.h>

#include "base/keys.h"

struct key_cache {
	struct key_cache_slot *slots;
	size_t slot_count, used;
	uint32_t *tuples;
	size_t tuples_used, tuples_capacity;
};

/* The tuple's key, for the caller to fill in while it is NO_KEY. Valid until the next call. */
key_id *key_cache_find(struct key_cache *cache, const uint32_t *tuple, unsigned length);
void key_cache_release(struct key_cache *cache);
