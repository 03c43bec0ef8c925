#include "heap/ghc/fields.h"

#include <inttypes.h>

#include "heap/ghc/code_names.h"
#include "heap/ghc/origins.h"

enum {
	BITS = 64
};

static bool is_return(const struct info *info)
{
	return info->type == TYPE_RET_SMALL || info->type == TYPE_RET_BIG;
}

void fields_prepare(struct ghc *ghc)
{
	for (size_t i = 0; i < INFO_BUCKETS; i++)
		for (struct info *info = ghc->infos[i]; info; info = info->next)
			if (is_return(info))
				origins_of(ghc, info);
}

static uint64_t bit_of(const struct ghc *ghc, target_addr address)
{
	return (address - ghc->span.start) / TARGET_WORD;
}

static void set_bit(const struct ghc *ghc, uint64_t bit)
{
	__atomic_fetch_or(&ghc->frame_starts[bit / BITS], UINT64_C(1) << bit % BITS,
			  __ATOMIC_RELEASE);
}

/* The bits up to and including this one, of its word. */
static uint64_t bits_up_to(const struct ghc *ghc, uint64_t bit)
{
	return __atomic_load_n(&ghc->frame_starts[bit / BITS], __ATOMIC_ACQUIRE) &
	       UINT64_MAX >> (BITS - 1 - bit % BITS);
}

/*
 * Frames can be walked only from the top, which for each slot would take too long. So the first
 * question about a stack marks where all its frames start, and last of all its own header.
 */
static struct info *find_frame(const struct ghc *ghc, struct range stack, target_addr slot)
{
	uint64_t header = bit_of(ghc, stack.start), bit = bit_of(ghc, slot);
	if (!(bits_up_to(ghc, header) >> header % BITS)) {
		struct range frames = frames_of_stack(ghc, stack);
		for (target_addr start = frames.start; frames_take(ghc, &frames);
		     start = frames.start)
			set_bit(ghc, bit_of(ghc, start));
		set_bit(ghc, header);
	}
	while (!bits_up_to(ghc, bit))
		bit = align_down(bit, BITS) - 1;
	bit = align_down(bit, BITS) + g_bit_storage(bits_up_to(ghc, bit)) - 1;
	return closure_info(ghc, ghc->span.start + bit * TARGET_WORD);
}

static void append_frame(const struct ghc *ghc, struct info *frame, GString *text)
{
	static const char *const kinds[CLOSURE_TYPE_COUNT] = {
		[TYPE_UPDATE_FRAME] = "thunk in evaluation", [TYPE_CATCH_FRAME] = "catch",
		[TYPE_ATOMICALLY_FRAME] = "atomically",      [TYPE_CATCH_RETRY_FRAME] = "orElse",
		[TYPE_CATCH_STM_FRAME] = "catchSTM",
	};
	if (frame && frame->type == TYPE_UNDERFLOW_FRAME) {
		g_string_append(text, ".next");
		return;
	}
	g_string_append_c(text, '[');
	if (frame && is_return(frame))
		code_names_append_briefly(text, origins_of(ghc, frame));
	else if (frame && kinds[frame->type])
		g_string_append(text, kinds[frame->type]);
	g_string_append_c(text, ']');
}

static const char *name_of_thread_field(const struct version *version, uint64_t offset)
{
	return offset == TSO_STACK                  ? ".stack"
	       : offset == version->tso.block_info  ? ".blocked_on"
	       : offset == version->tso.label       ? ".label"
	       : offset == version->tso.transaction ? ".transaction"
						    : ".queue";
}

/* NULL if it goes by its number. */
static const char *name_of_field(const struct ghc *ghc, const struct info *info, uint64_t offset)
{
	switch (info->type) {
	case TYPE_MUT_VAR_CLEAN:
	case TYPE_MUT_VAR_DIRTY:
		return "[IORef]";
	case TYPE_MVAR_CLEAN:
	case TYPE_MVAR_DIRTY:
		return offset == MVAR_VALUE ? "[MVar]" : "[MVar queue]";
	case TYPE_TVAR:
		return offset == TVAR_VALUE ? "[TVar]" : "[TVar queue]";
	case TYPE_TSO:
		return name_of_thread_field(ghc->runtime.version, offset);
	case TYPE_WEAK:
		return offset == WEAK_VALUE ? ".value" : ".finalizer";
	default:
		return info->first_field ? NULL : "[]";
	}
}

/* This runs for each edge, where printf() would take most of the time. */
static void append_number(GString *text, uint64_t number)
{
	if (number < 10)
		g_string_append_c(text, '0' + number);
	else
		g_string_append_printf(text, "%" PRIu64, number);
}

void fields_append(const struct reading *reading, object_id id, target_addr slot, GString *text)
{
	const struct ghc *ghc = reading->state;
	const struct info *info = ghc_info_of(reading, id);
	struct range closure =
		range_at(heap_address(reading->heap, id), heap_size(reading->heap, id));
	uint64_t offset = slot - closure.start;
	const char *name = info ? name_of_field(ghc, info, offset) : "[]";
	if (!name)
		append_number(g_string_append_c(text, '.'),
			      (offset - info->first_field) / TARGET_WORD + 1);
	else if (info && info->type == TYPE_STACK && range_has(closure, slot) &&
		 range_holds(ghc->span, closure.start, range_size(closure)))
		append_frame(ghc, find_frame(ghc, closure, slot), text);
	else
		g_string_append(text, name);
}
