/* The Haskell threads, as roots. The runtime calls one a thread state object, or TSO. */
#include "heap/ghc/internal.h"

enum {
	MAX_LABEL = 80,
	MAX_UNFINISHED_FRAME = 1024,
	MAX_CAPABILITIES = 1024,
};

static const char *name_of(struct ghc *ghc, const uint8_t *thread)
{
	unsigned field = ghc->runtime.version->tso.label;
	target_addr label = field ? load_u64(thread + field) : 0;
	uint64_t length = label ? MIN(image_word(ghc->image, label + ARRAY_LENGTH), MAX_LABEL) : 0;
	const uint8_t *text = ghc_heap_bytes(ghc, label + BYTE_ARRAY_BYTES, length);
	if (!length || !text)
		return "Haskell threads";
	g_autofree char *name = g_strdup_printf("Haskell thread %.*s", (int)length, text);
	return g_string_chunk_insert_const(ghc->root_names, name);
}

static void ignore(struct pointer_sink *sink G_GNUC_UNUSED, target_addr slot G_GNUC_UNUSED,
		   target_addr pointer G_GNUC_UNUSED)
{
}

/* Haskell code keeps the stack's top in a register, and the frame there may be half built. */
static void find_top(struct ghc *ghc, target_addr stack)
{
	const struct info *info = closure_info(ghc, stack);
	uint64_t size = info && info->type == TYPE_STACK ? closure_size(ghc, stack, info) : 0;
	if (!size)
		return;
	struct range frames = {stack + STACK_FRAMES, stack + size};
	target_addr top = image_word(ghc->image, stack + STACK_TOP);
	for (guint i = 0; i < ghc->image->threads->len; i++) {
		uint64_t value = image_thread(ghc->image, i)->registers[CPU_HASKELL_STACK_POINTER];
		top = range_has(frames, value) ? value : top;
	}
	struct running_stack running = {stack, frames.end};
	top = ghc_untag(top);
	for (int i = 0; i < MAX_UNFINISHED_FRAME && range_has(frames, top); i++, top += TARGET_WORD)
		if (frames_pointers(ghc, (struct range){top, frames.end},
				    &(struct pointer_sink){ignore})) {
			running.top = top;
			break;
		}
	g_array_append_val(ghc->running, running);
}

static void add_capability(struct ghc *ghc, struct trace *trace, target_addr capability)
{
	target_addr running = image_word(ghc->image, capability + CAPABILITY_CURRENT_TSO);
	if (running)
		find_top(ghc, ghc_untag(image_word(ghc->image, running + TSO_STACK)));
	trace_add_weaks(
		ghc, trace,
		image_word(ghc->image, capability + ghc->runtime.version->capability_weaks));
}

size_t tso_add_roots(struct ghc *ghc, struct trace *trace)
{
	const struct version *version = ghc->runtime.version;
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) capabilities = ARRAY_OF(target_addr);
	size_t living = 0;
	for (unsigned i = 0; i < ghc->generations.count; i++) {
		target_addr thread = generations_word(&ghc->generations, i, GENERATION_THREADS);
		/* A static closure ends the list. */
		for (const uint8_t *bytes; (bytes = ghc_heap_bytes(ghc, thread, version->tso.size));
		     thread = load_u64(bytes + TSO_GLOBAL_LINK)) {
			if (!closure_is(ghc, thread, TYPE_TSO) ||
			    !g_hash_table_add(seen, GSIZE_TO_POINTER(thread))) {
				ghc_flaw(ghc, thread);
				break;
			}
			target_addr capability = load_u64(bytes + version->tso.capability);
			if (g_hash_table_add(seen, GSIZE_TO_POINTER(capability)))
				g_array_append_val(capabilities, capability);
			uint16_t state = (uint16_t)load_u32(bytes + TSO_WHAT_NEXT);
			if (state == THREAD_KILLED || state == THREAD_COMPLETE)
				continue;
			trace_add_root(trace, name_of(ghc, bytes), thread);
			living++;
		}
	}
	for (guint i = 0; i < MIN(capabilities->len, MAX_CAPABILITIES); i++)
		add_capability(ghc, trace, g_array_index(capabilities, target_addr, i));
	return living;
}
