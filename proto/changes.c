#include "proto/changes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Blocks come in address order, so the old list is freed as fast as the new one grows. */
struct hashed_block {
	struct hashed_block *next;
	uint64_t start, end;
	XXH128_hash_t hashes[];
};

static struct hashed_block *free_first(struct hashed_block *list)
{
	struct hashed_block *rest = list->next;
	free(list);
	return rest;
}

static void free_all(struct hashed_block **list)
{
	while (*list)
		*list = free_first(*list);
}

void changes_release(struct changes *changes)
{
	free_all(&changes->earlier);
	free_all(&changes->first);
}

static bool fill_at_random(void *bytes, size_t size)
{
	return getrandom(bytes, size, GRND_NONBLOCK) == (ssize_t)size;
}

bool changes_begin(struct changes *changes, uint64_t held_id)
{
	bool is_held = held_id && held_id == changes->image_id;
	changes->image_id = 0;
	if (!is_held)
		changes_release(changes);
	changes->earlier = changes->first;
	changes->first = changes->last = NULL;
	return fill_at_random(&changes->next_id, sizeof(changes->next_id)) &&
	       (is_held || fill_at_random(changes->secret, sizeof(changes->secret)));
}

static bool was_sent(struct changes *changes, uint64_t address, XXH128_hash_t hash)
{
	while (changes->earlier && changes->earlier->end <= address)
		changes->earlier = free_first(changes->earlier);
	const struct hashed_block *block = changes->earlier;
	return block && block->start <= address &&
	       XXH128_isEqual(hash, block->hashes[(address - block->start) / CHANGES_PAGE]);
}

/* NULL without memory, which only means that these pages will be sent again. */
static struct hashed_block *append_block(struct changes *changes, uint64_t start, size_t size)
{
	struct hashed_block *block =
		malloc(sizeof(*block) + size / CHANGES_PAGE * sizeof(*block->hashes));
	if (!block)
		return NULL;
	*block = (struct hashed_block){NULL, start, start + size};
	*(changes->last ? &changes->last->next : &changes->first) = block;
	return changes->last = block;
}

size_t changes_sift(struct changes *changes, Wire__Block *block, const uint8_t *pages,
		    uint8_t *payload)
{
	struct hashed_block *hashed = append_block(changes, block->address, block->size);
	size_t count = block->size / CHANGES_PAGE, size = 0;
	memset(changes->unchanged, 0, sizeof(changes->unchanged));
	for (size_t i = 0; i < count; i++, pages += CHANGES_PAGE) {
		XXH128_hash_t hash = XXH3_128bits_withSecret(pages, CHANGES_PAGE, changes->secret,
							     sizeof(changes->secret));
		if (hashed)
			hashed->hashes[i] = hash;
		if (was_sent(changes, block->address + i * CHANGES_PAGE, hash)) {
			changes->unchanged[i / 8] |= 1 << i % 8;
			continue;
		}
		if (payload + size != pages)
			memcpy(payload + size, pages, CHANGES_PAGE);
		size += CHANGES_PAGE;
	}
	if (size < block->size)
		block->unchanged = (ProtobufCBinaryData){(count + 7) / 8, changes->unchanged};
	return size;
}

uint64_t changes_end(struct changes *changes)
{
	free_all(&changes->earlier);
	return changes->image_id = changes->next_id;
}
