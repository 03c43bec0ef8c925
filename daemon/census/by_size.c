/* An object's size as its key: exact up to 1 KiB, and from there on between two powers of two. */
#include <inttypes.h>

#include "census/key_function.h"

enum {
	EXACT_SIZES = 1024
};

static void *intern_sizes(struct analysis *analysis)
{
	key_id *keys = g_new0(key_id, EXACT_SIZES + TARGET_ADDRESS_BITS + 1);
	for (unsigned size = 0; size <= EXACT_SIZES; size++)
		keys[size] = keys_printf(analysis->keys, "%u B", size);
	for (unsigned bits = g_bit_storage(EXACT_SIZES); bits <= TARGET_ADDRESS_BITS; bits++)
		keys[EXACT_SIZES + bits] =
			keys_printf(analysis->keys, "%" PRIu64 " to %" PRIu64 " B",
				    (UINT64_C(1) << (bits - 1)) + 1, UINT64_C(1) << bits);
	return keys;
}

static void size_keys(void *state, const struct analysis *analysis, unsigned worker G_GNUC_UNUSED,
		      object_id first, unsigned count, key_id *keys)
{
	const key_id *of_size = state;
	for (unsigned i = 0; i < count; i++) {
		uint64_t size = heap_size(analysis->heap, first + i);
		keys[i] =
			of_size[size <= EXACT_SIZES ? size : EXACT_SIZES + g_bit_storage(size - 1)];
	}
}

const struct key_function by_size = {"size", intern_sizes, size_keys, .destroy = g_free};
