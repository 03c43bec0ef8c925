/*
 * Lists the goroutines, and finds where each has stopped. One that waits has saved that itself. For
 * one that runs it is in a thread's registers, or in the signal frame that interrupted them.
 */
#include <inttypes.h>
#include <string.h>

#include "heap/go/internal.h"

enum {
	MAX_THREADS = 1 << 20,
	XSAVE_XMM = 160, /* where an FXSAVE area has those registers */
	XMM_SIZE = (GO_REGISTER_WORDS - CPU_REGISTER_COUNT) * TARGET_WORD,
};

/* In the kernel's struct ucontext, in words from the start of uc_stack. */
enum {
	CONTEXT_STACK_SIZE = 2,
	CONTEXT_REGISTERS = 3,
	CONTEXT_RSP = CONTEXT_REGISTERS + 15,
	CONTEXT_RIP,
	CONTEXT_VECTORS = CONTEXT_REGISTERS + 23,
	CONTEXT_END,
};

static struct range stack_of(const struct go *go, const uint8_t *record)
{
	return record ? (struct range){go_load(record, go->structs.goroutine.low),
				       go_load(record, go->structs.goroutine.high)}
		      : (struct range){0};
}

static bool is_sound_stack(const struct go *go, struct range stack)
{
	const struct go_span *span = ranges_find_element(go->spans, stack.start);
	return span && span->is_manual && span->size && stack.start < stack.end &&
	       stack.end <= span->range.end && range_size(stack) % GO_SMALLEST_STACK == 0 &&
	       stack.start % GO_SMALLEST_STACK == 0;
}

static void take_registers(struct go_goroutine *goroutine, const struct thread *thread)
{
	goroutine->sp = thread->registers[CPU_STACK_POINTER];
	goroutine->pc = thread->registers[CPU_PROGRAM_COUNTER];
	goroutine->registers = g_new0(uint64_t, GO_REGISTER_WORDS);
	memcpy(goroutine->registers, thread->registers, sizeof(thread->registers));
	size_t size = 0;
	const uint8_t *vectors =
		thread->vector_registers ? g_bytes_get_data(thread->vector_registers, &size) : NULL;
	if (size >= XSAVE_XMM + XMM_SIZE)
		memcpy(goroutine->registers + CPU_REGISTER_COUNT, vectors + XSAVE_XMM, XMM_SIZE);
}

/* The frame names the signal stack that it lies on. */
static bool take_signal_frame(const struct go *go, struct go_goroutine *goroutine,
			      struct range signal_stack, target_addr sp)
{
	uint64_t words[CONTEXT_END];
	for (target_addr at = align_up(sp, TARGET_WORD);
	     at < signal_stack.end && image_read(go->image, at, words, sizeof(words));
	     at += TARGET_WORD) {
		if (sp - words[0] >= words[CONTEXT_STACK_SIZE] ||
		    words[0] + words[CONTEXT_STACK_SIZE] != signal_stack.end ||
		    !range_has(goroutine->stack, words[CONTEXT_RSP]))
			continue;
		goroutine->sp = words[CONTEXT_RSP];
		goroutine->pc = words[CONTEXT_RIP];
		goroutine->registers = g_new0(uint64_t, GO_REGISTER_WORDS);
		memcpy(goroutine->registers, words + CONTEXT_REGISTERS,
		       (CONTEXT_RSP - CONTEXT_REGISTERS) * TARGET_WORD);
		const uint8_t *vectors =
			image_view(go->image, words[CONTEXT_VECTORS] + XSAVE_XMM, XMM_SIZE);
		if (vectors)
			memcpy(goroutine->registers + CPU_REGISTER_COUNT, vectors, XMM_SIZE);
		return true;
	}
	return false;
}

static bool take_from_thread(const struct go *go, struct go_goroutine *goroutine)
{
	const uint8_t *own =
		GO_RECORD(go, thread, go_load(goroutine->record, go->structs.goroutine.thread));
	if (!own)
		return false;
	struct range signal_stack =
		stack_of(go, GO_RECORD(go, goroutine, go_load(own, go->structs.thread.signal)));
	FOR_EACH_IN (const struct thread, thread, go->image->threads) {
		target_addr sp = thread->registers[CPU_STACK_POINTER];
		if (range_has(goroutine->stack, sp)) {
			take_registers(goroutine, thread);
			return true;
		}
		if (range_has(signal_stack, sp) &&
		    take_signal_frame(go, goroutine, signal_stack, sp))
			return true;
	}
	/* To read the clock it moves to the system's stack, and notes only this. */
	goroutine->sp = go_load(own, go->structs.thread.vdso_sp);
	goroutine->pc = go_load(own, go->structs.thread.vdso_pc);
	return range_has(goroutine->stack, goroutine->sp);
}

static void find_stop(const struct go *go, struct go_goroutine *goroutine, unsigned status)
{
	const typeof(go->structs.goroutine) *members = &go->structs.goroutine;
	const uint8_t *record = goroutine->record;
	if ((status & ~GO_BEING_SCANNED) == GO_IN_SYSTEM_CALL &&
	    go_load(record, members->call_sp)) {
		goroutine->sp = go_load(record, members->call_sp);
		goroutine->pc = go_load(record, members->call_pc);
		goroutine->is_at_rest = true;
	} else if (!take_from_thread(go, goroutine)) {
		goroutine->sp = go_load(record, members->saved_sp);
		goroutine->pc = go_load(record, members->saved_pc);
		goroutine->is_at_rest = !go_load(record, members->thread) &&
					(status == GO_RUNNABLE || status == GO_WAITING ||
					 status == GO_PREEMPTED || status == GO_LEAKED);
	}
	if (!range_has(goroutine->stack, goroutine->sp) || goroutine->sp % TARGET_WORD)
		goroutine->sp = goroutine->pc = 0;
}

/* For `go f(x)` the compiler starts a wrapper, which says what it wraps. */
static const char *function_started_at(const struct go *go, target_addr code)
{
	struct go_function function, wrapped;
	if (!go_module_function(go->modules, code, &function))
		return "?";
	target_addr note = go_function_data(&function, GO_WRAPPED_FUNCTION);
	uint32_t offset;
	if (note && image_read(go->image, note, &offset, sizeof(offset)) &&
	    go_module_function(go->modules, function.module->text.start + offset, &wrapped))
		return wrapped.name;
	/* The runtime starts the program's main function from its own. */
	return g_str_equal(function.name, "runtime.main") ? "main.main" : function.name;
}

static void add_goroutine(struct go *go, target_addr address, GHashTable *functions)
{
	const uint8_t *record = GO_RECORD(go, goroutine, address);
	unsigned status = record ? go_load(record, go->structs.goroutine.status) : GO_IDLE;
	unsigned plain = status & ~GO_BEING_SCANNED;
	if (plain == GO_IDLE || plain == GO_DEAD || plain == GO_DEAD_EXTRA)
		return;
	struct go_goroutine goroutine = {
		.address = address, .record = record, .stack = stack_of(go, record)};
	if (!is_sound_stack(go, goroutine.stack)) {
		reading_note_damage(go->reading, address, NULL,
				    "the goroutine at %#" PRIx64 " has no sound stack", address);
		return;
	}
	gpointer start = GSIZE_TO_POINTER(go_load(record, go->structs.goroutine.start));
	goroutine.function = g_hash_table_lookup(functions, start);
	if (!goroutine.function) {
		goroutine.function = function_started_at(go, GPOINTER_TO_SIZE(start));
		g_hash_table_insert(functions, start, (char *)goroutine.function);
	}
	goroutine.waits = plain == GO_WAITING || plain == GO_IN_SYSTEM_CALL || plain == GO_LEAKED;
	find_stop(go, &goroutine, status);
	g_array_append_val(go->goroutines, goroutine);
}

/* Each thread has two, for the scheduler and for signals, unless C has given it a stack. */
static void add_system_stacks(struct go *go)
{
	const struct go_member members[] = {go->structs.thread.system, go->structs.thread.signal};
	const uint8_t *thread = GO_RECORD(go, thread, image_word(go->image, go->all_threads));
	for (unsigned count = 0; thread && count < MAX_THREADS; count++) {
		for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
			struct go_goroutine system = {
				.stack = stack_of(
					go, GO_RECORD(go, goroutine, go_load(thread, members[i]))),
				.is_system = true};
			/* A new thread narrows its bounds a little. */
			system.stack =
				(struct range){align_down(system.stack.start, GO_SMALLEST_STACK),
					       align_up(system.stack.end, GO_SMALLEST_STACK)};
			if (is_sound_stack(go, system.stack))
				g_array_append_val(go->goroutines, system);
		}
		thread = GO_RECORD(go, thread, go_load(thread, go->structs.thread.next));
	}
}

/* A thread that is ending frees its signal stack while it is still on the list. */
static void drop_overlapping(struct go *go)
{
	struct go_goroutine *all = (struct go_goroutine *)go->goroutines->data;
	guint kept = 0;
	for (guint i = 0; i < go->goroutines->len; i++) {
		if (!kept || all[i].stack.start >= all[kept - 1].stack.end) {
			all[kept++] = all[i];
		} else if (all[kept - 1].is_system) {
			all[kept - 1] = all[i];
		} else if (!all[i].is_system) {
			reading_note_damage(go->reading, all[i].address, NULL,
					    "the goroutine at %#" PRIx64 " has another's stack",
					    all[i].address);
			g_free(all[i].registers);
		}
	}
	g_array_set_size(go->goroutines, kept);
}

void go_goroutines_find(struct go *go)
{
	g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
	target_addr list = image_word(go->image, go->all_goroutines);
	uint64_t count = list ? image_word(go->image, go->all_goroutines + TARGET_WORD) : 0;
	for (uint64_t i = 0; i < count; i++)
		add_goroutine(go, go_word(go, list + i * TARGET_WORD), functions);
	add_system_stacks(go);
	g_array_sort(go->goroutines, ranges_compare);
	drop_overlapping(go);
	FOR_EACH_IN (const struct go_goroutine, goroutine, go->goroutines)
		if (!goroutine->is_system)
			g_hash_table_add(go->living, GSIZE_TO_POINTER(goroutine->address));
}
