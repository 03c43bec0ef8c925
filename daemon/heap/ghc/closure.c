/* A closure's info table and size, and the way past indirections. */
#include "heap/ghc/internal.h"

enum {
	/* A longer chain, which only a damaged heap has, ends at an indirection that is counted. */
	MAX_INDIRECTIONS = 64
};

struct info *closure_info(const struct ghc *ghc, target_addr address)
{
	const uint8_t *bytes = ghc_heap_bytes(ghc, address, TARGET_WORD);
	return info_find(ghc, bytes ? load_u64(bytes) : image_word(ghc->image, address));
}

bool closure_is(const struct ghc *ghc, target_addr address, enum closure_type type)
{
	const struct info *info = closure_info(ghc, address);
	return info && info->type == type;
}

static uint64_t words_after_fixed_part(const uint8_t *bytes, const struct info *info)
{
	switch (info->type) {
	case TYPE_BCO:
		return load_u32(bytes + BCO_WORDS) - info->size / TARGET_WORD;
	case TYPE_AP:
		return load_u32(bytes + AP_ARGUMENT_COUNT);
	case TYPE_PAP:
		return load_u32(bytes + PAP_ARGUMENT_COUNT);
	case TYPE_AP_STACK:
		return load_u64(bytes + AP_STACK_WORDS);
	case TYPE_CONTINUATION:
		return load_u64(bytes + CONTINUATION_WORDS);
	case TYPE_ARR_WORDS:
		return load_u64(bytes + ARRAY_LENGTH) / TARGET_WORD +
		       (load_u64(bytes + ARRAY_LENGTH) % TARGET_WORD != 0);
	case TYPE_MUT_ARR_PTRS_CLEAN ... TYPE_MUT_ARR_PTRS_FROZEN_CLEAN:
		return MAX(load_u64(bytes + ARRAY_WORDS), load_u64(bytes + ARRAY_LENGTH));
	case TYPE_SMALL_MUT_ARR_PTRS_CLEAN ... TYPE_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN:
		return load_u64(bytes + ARRAY_LENGTH);
	case TYPE_STACK:
		return load_u32(bytes + STACK_WORDS);
	default:
		return 0;
	}
}

uint64_t closure_size(const struct ghc *ghc, target_addr address, const struct info *info)
{
	const uint8_t *bytes = info->size ? ghc_heap_bytes(ghc, address, info->size) : NULL;
	if (!bytes)
		return 0;
	uint64_t words = words_after_fixed_part(bytes, info);
	uint64_t size = info->size + words * TARGET_WORD;
	return words < TARGET_ADDRESS_END && ghc_heap_bytes(ghc, address, size) ? size : 0;
}

/* A black hole is an indirection once it points at a value, and no longer at who computes it. */
static bool is_indirection(const struct ghc *ghc, const uint8_t *bytes)
{
	const struct info *info = info_find(ghc, load_u64(bytes));
	if (!info || info->type != TYPE_BLACKHOLE)
		return info && info->type == TYPE_IND;
	uint64_t target = load_u64(bytes + INDIRECTEE);
	return target & POINTER_TAG ||
	       !(closure_is(ghc, target, TYPE_TSO) || closure_is(ghc, target, TYPE_BLOCKING_QUEUE));
}

target_addr closure_resolve(const struct ghc *ghc, uint64_t pointer)
{
	target_addr address = ghc_untag(pointer);
	for (int i = 0; i < MAX_INDIRECTIONS; i++) {
		const uint8_t *bytes = ghc_heap_bytes(ghc, address, LEAST_CLOSURE_SIZE);
		if (!bytes || ghc_is_marked(ghc, address) || !is_indirection(ghc, bytes))
			return address;
		address = ghc_untag(load_u64(bytes + INDIRECTEE));
	}
	return ghc_untag(pointer);
}

target_addr closure_value(const struct ghc *ghc, uint64_t pointer)
{
	target_addr address = closure_resolve(ghc, pointer);
	for (int i = 0; i < MAX_INDIRECTIONS && !range_has(ghc->span, address) &&
			closure_is(ghc, address, TYPE_IND_STATIC);
	     i++)
		address = closure_resolve(ghc, image_word(ghc->image, address + INDIRECTEE));
	return address;
}
