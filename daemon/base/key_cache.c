#include "base/key_cache.h"

#include <stdbool.h>

/* Open addressing. Each tuple is stored after its length. */
struct key_cache_slot {
	uint32_t hash; /* 0: the slot is empty */
	key_id key;
	size_t tuple;
};

static uint32_t hash_tuple(const uint32_t *tuple, unsigned length)
{
	uint64_t hash = length;
	for (unsigned i = 0; i < length; i++)
		hash = ((hash << 27 | hash >> 37) ^ tuple[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return hash >> 32 ?: 1;
}

static bool is_same(const uint32_t *stored, const uint32_t *tuple, unsigned length)
{
	if (stored[0] != length)
		return false;
	for (unsigned i = 0; i < length; i++)
		if (stored[1 + i] != tuple[i])
			return false;
	return true;
}

static void grow(struct key_cache *cache)
{
	size_t count = MAX(2 * cache->slot_count, 256);
	struct key_cache_slot *slots = g_new0(struct key_cache_slot, count);
	for (size_t i = 0; i < cache->slot_count; i++) {
		if (!cache->slots[i].hash)
			continue;
		size_t place = cache->slots[i].hash;
		while (slots[place &= count - 1].hash)
			place++;
		slots[place] = cache->slots[i];
	}
	g_free(cache->slots);
	cache->slots = slots;
	cache->slot_count = count;
}

static size_t store_tuple(struct key_cache *cache, const uint32_t *tuple, unsigned length)
{
	size_t place = cache->tuples_used;
	cache->tuples_used += 1 + length;
	if (cache->tuples_used > cache->tuples_capacity) {
		cache->tuples_capacity = 2 * cache->tuples_used;
		cache->tuples = g_renew(uint32_t, cache->tuples, cache->tuples_capacity);
	}
	cache->tuples[place] = length;
	for (unsigned i = 0; i < length; i++)
		cache->tuples[place + 1 + i] = tuple[i];
	return place;
}

key_id *key_cache_find(struct key_cache *cache, const uint32_t *tuple, unsigned length)
{
	if (2 * cache->used >= cache->slot_count)
		grow(cache);
	uint32_t hash = hash_tuple(tuple, length);
	for (size_t place = hash;; place++) {
		struct key_cache_slot *slot = &cache->slots[place & (cache->slot_count - 1)];
		if (slot->hash == hash && is_same(&cache->tuples[slot->tuple], tuple, length))
			return &slot->key;
		if (!slot->hash) {
			*slot = (struct key_cache_slot){hash, NO_KEY,
							store_tuple(cache, tuple, length)};
			cache->used++;
			return &slot->key;
		}
	}
}

void key_cache_release(struct key_cache *cache)
{
	g_free(cache->slots);
	g_free(cache->tuples);
	*cache = (struct key_cache){0};
}
