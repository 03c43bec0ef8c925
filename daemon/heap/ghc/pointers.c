/* The pointers of each type of closure, as rts/sm/Scav.c follows them. */
#include "heap/ghc/internal.h"

static void add_fields(const struct ghc *ghc, target_addr first, uint64_t count,
		       struct pointer_sink *sink)
{
	const uint8_t *bytes = count ? image_bytes(ghc->image, first) : NULL;
	for (uint64_t i = 0; i < count; i++)
		sink->add(sink, first + i * TARGET_WORD, load_u64(bytes + i * TARGET_WORD));
}

static void add_thread(const struct ghc *ghc, target_addr address, struct pointer_sink *sink)
{
	const struct version *version = ghc->runtime.version;
	const uint8_t *bytes = image_bytes(ghc->image, address);
	add_fields(ghc, address + TSO_LINK, 1, sink);
	add_fields(ghc, address + TSO_STACK, 1, sink);
	uint16_t why = (uint16_t)load_u32(bytes + version->tso.why_blocked);
	/* For the other reasons it holds a descriptor, a time or nothing. */
	if (why == NOT_BLOCKED || why == BLOCKED_ON_MVAR || why == BLOCKED_ON_MVAR_READ ||
	    why == BLOCKED_ON_BLACK_HOLE || why == BLOCKED_ON_THROW_TO)
		add_fields(ghc, address + version->tso.block_info, 1, sink);
	add_fields(ghc, address + version->tso.transaction, 1, sink);
	if (version->tso.label && load_u64(bytes + version->tso.label))
		add_fields(ghc, address + version->tso.label, 1, sink);
	add_fields(ghc, address + version->tso.blocked_exceptions, 1, sink);
	add_fields(ghc, address + version->tso.blocking_queues, 1, sink);
}

static bool add_stack(const struct ghc *ghc, struct range stack, struct pointer_sink *sink)
{
	struct range frames = frames_of_stack(ghc, stack);
	return frames.start <= frames.end && frames_pointers(ghc, frames, sink);
}

static bool add_transaction_log(const struct ghc *ghc, target_addr address,
				struct pointer_sink *sink)
{
	uint64_t used = load_u64(image_bytes(ghc->image, address + TREC_CHUNK_USED));
	uint64_t entry_size = (TREC_ENTRY_POINTERS + ghc->runtime.is_threaded) * TARGET_WORD;
	if (used > TREC_CHUNK_CAPACITY)
		return false;
	add_fields(ghc, address + TREC_CHUNK_PREVIOUS, 1, sink);
	for (uint64_t i = 0; i < used; i++)
		add_fields(ghc, address + TREC_CHUNK_ENTRIES + i * entry_size, TREC_ENTRY_POINTERS,
			   sink);
	return true;
}

bool closure_pointers(const struct ghc *ghc, target_addr address, const struct info *info,
		      struct pointer_sink *sink)
{
	const uint8_t *bytes = image_bytes(ghc->image, address);
	uint64_t rest = (closure_size(ghc, address, info) - info->size) / TARGET_WORD;
	target_addr end = address + info->size + rest * TARGET_WORD;
	switch (info->type) {
	case TYPE_BCO:
		add_fields(ghc, address + PAYLOAD, BCO_POINTERS, sink);
		return true;
	case TYPE_AP:
		return frames_application(ghc, address + AP_FUNCTION, rest, sink);
	case TYPE_PAP:
		return frames_application(ghc, address + PAP_FUNCTION, rest, sink);
	case TYPE_AP_STACK:
		add_fields(ghc, address + AP_STACK_FUNCTION, 1, sink);
		return frames_pointers(ghc, (struct range){address + AP_STACK_FRAMES, end}, sink);
	case TYPE_CONTINUATION:
		return frames_pointers(ghc, (struct range){address + CONTINUATION_FRAMES, end},
				       sink);
	case TYPE_ARR_WORDS:
		return true;
	case TYPE_MUT_ARR_PTRS_CLEAN ... TYPE_MUT_ARR_PTRS_FROZEN_CLEAN:
	case TYPE_SMALL_MUT_ARR_PTRS_CLEAN ... TYPE_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN:
		add_fields(ghc, address + info->size, load_u64(bytes + ARRAY_LENGTH), sink);
		return true;
	case TYPE_WEAK:
		add_fields(ghc, address + WEAK_C_FINALIZERS, 1, sink);
		return true;
	case TYPE_TSO:
		add_thread(ghc, address, sink);
		return true;
	case TYPE_STACK:
		return add_stack(ghc, (struct range){address, end}, sink);
	case TYPE_TREC_CHUNK:
		return add_transaction_log(ghc, address, sink);
	default:
		add_fields(ghc, address + info->first_field, info->pointers, sink);
		if (info->srt)
			sink->add(sink, 0, info->srt);
		return true;
	}
}
