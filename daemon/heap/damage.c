#include "heap/damage.h"

#include <inttypes.h>

#include "heap/reader.h"

void damage_note_unsafe_threads(const struct image *image, struct notes *notes)
{
	/* The flaw is the same one again only if these threads have not moved. */
	struct flaw flaw = {.kind = FLAW_THREAD_IN_ALLOCATOR};
	unsigned count = 0, tid = 0;
	FOR_EACH_IN (const struct thread, thread, image->threads) {
		if (!thread->in_unsafe_code)
			continue;
		tid = count++ ? tid : thread->tid;
		for (size_t k = 0; k < CPU_REGISTER_COUNT; k++)
			flaw.place = flaw.place * 31 + thread->registers[k];
	}
	if (count == 1)
		notes_add_flaw(
			notes, flaw,
			"thread %u was stopped inside the allocator, so a few objects may be miscounted",
			tid);
	else if (count)
		notes_add_flaw(
			notes, flaw,
			"%u threads were stopped inside the allocator, so a few objects may be miscounted",
			count);
}

/* Not so for an allocator that is linked into a stripped program. */
static bool is_code_known(const struct heap_reader *reader, const struct image *image)
{
	if (!reader || !reader->plan)
		return true;
	OWNED(plan) plan = plan_create();
	reader->plan(image->modules, plan);
	return plan->unsafe_code->len && !plan->is_guessed;
}

static bool is_program_to_blame(const struct heap *heap, const struct heap_reader *reader,
				struct flaw flaw)
{
	const struct image *image = heap->image;
	bool is_at_rest = true;
	FOR_EACH_IN (const struct thread, thread, image->threads) {
		if (thread->in_unsafe_code)
			return false;
		is_at_rest &= thread->is_stub || cpu_is_at_rest(thread->registers);
	}
	return is_at_rest || (heap->earlier_notes && notes_have_flaw(heap->earlier_notes, flaw) &&
			      is_code_known(reader, image));
}

static void note(const struct heap *heap, const struct heap_reader *reader, struct notes *notes,
		 target_addr place, const char *suspect, const char *finding)
{
	struct flaw flaw = {FLAW_CONTRADICTION, place};
	const char *name = reader ? reader->name : "", *space = reader ? " " : "";
	if (is_program_to_blame(heap, reader, flaw))
		notes_add_flaw(notes, flaw, "the %s%sheap is damaged: %s%s%s", name, space, finding,
			       suspect ? "; look for " : "", suspect ?: "");
	else
		notes_add_flaw(
			notes, flaw,
			"the %s%sheap's records disagree, perhaps only because a thread was changing them: %s",
			name, space, finding);
}

void reading_note_damage(const struct reading *reading, target_addr place, const char *suspect,
			 const char *format, ...)
{
	g_autofree char *finding = FORMATTED(format);
	note(reading->heap, reading->reader, reading->notes, place, suspect, finding);
}

void damage_note_overlap(const struct heap *heap, struct notes *notes, unsigned count,
			 target_addr first)
{
	g_autofree char *finding =
		g_strdup_printf("%u objects overlap others, the first at %#" PRIx64, count, first);
	note(heap, NULL, notes, first, NULL, finding);
}
