/* The Haskell threads, as roots. The runtime calls one a thread state object, or TSO. */
#include <inttypes.h>
#include <string.h>

#include "heap/ghc/internal.h"

enum {
	MAX_LABEL = 80,
	SIGNED_FRAMES = 8,
	MAX_ALIKE_WITH_IDS = 4,
	MAX_UNFINISHED_FRAME = 1024,
	MAX_CAPABILITIES = 1024,
};

struct living_thread {
	target_addr address;
	uint64_t signature;
	const char *name;
};

static uint16_t why_blocked(const struct ghc *ghc, target_addr thread)
{
	return (uint16_t)image_word(ghc->image, thread + ghc->runtime.version->tso.why_blocked);
}

static bool has_ended(const struct ghc *ghc, target_addr thread)
{
	uint16_t next = (uint16_t)image_word(ghc->image, thread + TSO_WHAT_NEXT);
	return next == THREAD_KILLED || next == THREAD_COMPLETE;
}

static const char *state_of(const struct ghc *ghc, target_addr thread)
{
	static const char *const states[] = {
		[NOT_BLOCKED] = "runnable",
		[BLOCKED_ON_MVAR] = "blocked on an MVar",
		[BLOCKED_ON_MVAR_READ] = "blocked on an MVar",
		[BLOCKED_ON_BLACK_HOLE] = "blocked on a thunk in evaluation",
		[BLOCKED_ON_READ] = "blocked on a read",
		[BLOCKED_ON_WRITE] = "blocked on a write",
		[BLOCKED_ON_DELAY] = "in threadDelay",
		[BLOCKED_ON_STM] = "blocked in STM",
		[BLOCKED_ON_FOREIGN_CALL] = "in a foreign call",
		[BLOCKED_ON_INTERRUPTIBLE_CALL] = "in a foreign call",
		[BLOCKED_ON_THROW_TO] = "blocked in throwTo",
	};
	uint16_t why = why_blocked(ghc, thread);
	if (has_ended(ghc, thread))
		return "ended";
	return why < G_N_ELEMENTS(states) && states[why] ? states[why] : "blocked";
}

/* It starts as --from would have it: with the label, or with what stands for all without one. */
void tso_append_name(const struct ghc *ghc, target_addr thread, bool has_id, GString *text)
{
	const struct version *version = ghc->runtime.version;
	target_addr label =
		version->tso.label ? image_word(ghc->image, thread + version->tso.label) : 0;
	uint64_t length = label ? MIN(image_word(ghc->image, label + ARRAY_LENGTH), MAX_LABEL) : 0;
	const uint8_t *bytes = ghc_heap_bytes(ghc, label + BYTE_ARRAY_BYTES, length);
	if (length && bytes)
		g_string_append_printf(text, "Haskell thread %.*s", (int)length, bytes);
	else
		g_string_append(text, "Haskell threads");
	if (has_id)
		g_string_append_printf(text, "[%" PRIu64 "]",
				       image_word(ghc->image, thread + version->tso.block_info +
								      TSO_ID_AFTER_BLOCK_INFO));
	g_string_append_printf(text, " (%s)", state_of(ghc, thread));
}

/* Empty if the thread has no sound stack. */
static struct range stack_of(const struct ghc *ghc, target_addr thread)
{
	target_addr stack = ghc_untag(image_word(ghc->image, thread + TSO_STACK));
	const struct info *info = closure_info(ghc, stack);
	return range_at(stack,
			info && info->type == TYPE_STACK ? closure_size(ghc, stack, info) : 0);
}

/* The same for threads that wait in the same place. */
static uint64_t sign(const struct ghc *ghc, target_addr thread)
{
	uint64_t signature = why_blocked(ghc, thread);
	struct range frames = frames_of_stack(ghc, stack_of(ghc, thread));
	const struct info *frame;
	for (int i = 0; i < SIGNED_FRAMES && (frame = frames_take(ghc, &frames)); i++)
		signature = signature * UINT64_C(0x9e3779b97f4a7c15) + frame->address;
	return signature;
}

static int compare_signatures(const void *left, const void *right)
{
	return ORDER(((const struct living_thread *)left)->signature,
		     ((const struct living_thread *)right)->signature);
}

static int compare_names(const void *left, const void *right)
{
	const struct living_thread *a = left, *b = right;
	return strcmp(a->name, b->name) ?: ORDER(a->address, b->address);
}

/* Threads that pile up in one place go without their ids, or each would be a path of its own. */
static void add_threads(struct ghc *ghc, struct trace *trace, GArray *threads)
{
	FOR_EACH_IN (struct living_thread, thread, threads)
		thread->signature = sign(ghc, thread->address);
	g_array_sort(threads, compare_signatures);
	struct living_thread *all = (struct living_thread *)threads->data;
	g_autoptr(GString) name = g_string_new(NULL);
	for (guint first = 0, end = 0; first < threads->len; first = end) {
		while (end < threads->len && all[end].signature == all[first].signature)
			end++;
		for (guint i = first; i < end; i++) {
			tso_append_name(ghc, all[i].address, end - first <= MAX_ALIKE_WITH_IDS,
					g_string_truncate(name, 0));
			all[i].name = g_string_chunk_insert_const(ghc->root_names, name->str);
		}
	}
	g_array_sort(threads, compare_names);
	FOR_EACH_IN (const struct living_thread, thread, threads)
		trace_add_root(trace, thread->name, thread->address);
}

/* Haskell code keeps the stack's top in a register, and the frame there may be half built. */
static void find_top(struct ghc *ghc, struct range stack)
{
	if (!range_size(stack))
		return;
	struct range frames = {stack.start + STACK_FRAMES, stack.end};
	target_addr top = image_word(ghc->image, stack.start + STACK_TOP);
	for (guint i = 0; i < ghc->image->threads->len; i++) {
		uint64_t value = image_thread(ghc->image, i)->registers[CPU_HASKELL_STACK_POINTER];
		top = range_has(frames, value) ? value : top;
	}
	struct running_stack running = {stack.start, frames.end};
	top = ghc_untag(top);
	for (int i = 0; i < MAX_UNFINISHED_FRAME && range_has(frames, top); i++, top += TARGET_WORD)
		if (frames_pointers(ghc, (struct range){top, frames.end}, NULL)) {
			running.top = top;
			break;
		}
	g_array_append_val(ghc->running, running);
}

static void add_capability(struct ghc *ghc, struct trace *trace, target_addr capability)
{
	target_addr running = image_word(ghc->image, capability + CAPABILITY_CURRENT_TSO);
	if (running)
		find_top(ghc, stack_of(ghc, running));
	trace_add_weaks(
		ghc, trace,
		image_word(ghc->image, capability + ghc->runtime.version->capability_weaks));
}

size_t tso_add_roots(struct ghc *ghc, struct trace *trace)
{
	const struct version *version = ghc->runtime.version;
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) capabilities = ARRAY_OF(target_addr);
	g_autoptr(GArray) living = ARRAY_OF(struct living_thread);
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
			if (!has_ended(ghc, thread))
				g_array_append_vals(living,
						    &(struct living_thread){.address = thread}, 1);
		}
	}
	for (guint i = 0; i < MIN(capabilities->len, MAX_CAPABILITIES); i++)
		add_capability(ghc, trace, g_array_index(capabilities, target_addr, i));
	add_threads(ghc, trace, living);
	return living->len;
}
