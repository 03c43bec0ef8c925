/*
 * Plans a capture at the end of a collection. GarbageCollect() blocks signals at its start and
 * unblocks them at its end, with a mask that it keeps in a variable (rts/posix/Signals.c).
 */
#include "heap/ghc/internal.h"

#include "base/clock.h"

/* x86-64 Linux's, whatever the daemon was built for. */
enum {
	SYSTEM_CALL_SIGPROCMASK = 14,
	MASK_BLOCK = 0,
	MASK_SET = 2,
};

#define PATIENCE (3 * NS_PER_SECOND)

static struct range exactly(uint64_t value)
{
	return range_at(value, 1);
}

/*
 * A generation is collected once it has more than `max_blocks`, and each major collection sets that
 * anew (calcNeeded() and resizeGenerations()). So clearing it needs no undoing.
 */
static void ask_for_major(const struct generations *generations, struct moment *moment)
{
	unsigned oldest = generations->count - 1;
	target_addr address = generations_place(generations, oldest, 0);
	/* A lone generation is always collected whole. The non-moving one has no blocks. */
	if (!oldest || !moment->heap_address)
		return;
	moment->cleared_word = address + GENERATION_MAX_BLOCKS;
	moment->guards[0] = (struct moment_guard){generations->oldest_variable, address};
	moment->guards[1] = (struct moment_guard){address + GENERATION_TO, address};
	/* free() overwrites this one when the runtime shuts down. */
	moment->guards[2] = (struct moment_guard){
		generations->address, generations_word(generations, 0, GENERATION_NUMBER)};
	for (unsigned i = 0; i <= oldest; i++)
		moment->memory_needed +=
			BLOCK_SIZE *
			MAX(generations_word(generations, i, GENERATION_BLOCK_COUNT),
			    generations_word(generations, i,
					     generations->size -
						     GENERATION_OLD_BLOCK_COUNT_FROM_END));
}

/* The descriptor of one of the oldest generation's blocks, or 0 if it has none. */
static target_addr find_old_block(const struct generations *generations)
{
	unsigned oldest = generations->count - 1;
	return generations_word(generations, oldest, GENERATION_BLOCKS)
		       ?: generations_word(generations, oldest,
					   generations_busy_field(generations));
}

void moment_plan(const GPtrArray *modules, const struct peeker *peeker, struct plan *plan)
{
	struct runtime runtime;
	if (!runtime_find(modules, false, &runtime) || !runtime.version || runtime.is_profiled)
		return;
	g_autofree struct generations *generations = g_new(struct generations, 1);
	if (!generations_find(&runtime, peeker, generations))
		return;
	plan->moment = (struct moment){
		.patience_ns = PATIENCE,
		.opening = {SYSTEM_CALL_SIGPROCMASK,
			    {exactly(MASK_BLOCK), runtime.variables, runtime.variables}},
		.closing = {SYSTEM_CALL_SIGPROCMASK,
			    {exactly(MASK_SET), runtime.variables, exactly(0)}},
		.busy_word = generations_place(generations, generations->count - 1,
					       generations_busy_field(generations)),
		.heap_address = find_old_block(generations),
		/* A thread may have been asleep in an unsafe foreign call. */
		.sleep_will_do = !peeker->earlier_notes ||
				 !notes_have_flaw(peeker->earlier_notes,
						  (struct flaw){.kind = FLAW_THREAD_RUNNING}),
	};
	ask_for_major(generations, &plan->moment);
}
