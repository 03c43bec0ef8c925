#include "census/run.h"

#include "base/clock.h"
#include "image/debug_info.h"

static char *target_text(const struct source_ending *target)
{
	if (target->out_of_memory)
		return g_strdup("the kernel killed the target for lack of memory");
	if (target->signal)
		return g_strdup_printf("the target was killed by signal %u (%s)", target->signal,
				       g_strsignal((int)target->signal));
	if (target->exited)
		return g_strdup_printf("the target exited with status %u", target->exit_code);
	return g_strdup("the target has ended");
}

char *ending_text(const struct ending *ending)
{
	switch (ending->cause) {
	case ENDING_COUNT:
		return g_strdup("--count was reached");
	case ENDING_DURATION:
		return g_strdup("--duration was reached");
	case ENDING_TARGET:
		return target_text(&ending->target);
	case ENDING_ERROR:
		return g_strdup(ending->error->message);
	default:
		return g_strdup("the run was interrupted");
	}
}

static void clear_module(void *module)
{
	g_free(((struct run_module *)module)->path);
	g_free(((struct run_module *)module)->build_id);
}

GArray *run_modules_create(void)
{
	return ARRAY_WITH_CLEAR(struct run_module, clear_module);
}

static void clear_note(void *note)
{
	g_free(((struct note *)note)->text);
}

struct findings *findings_create(void)
{
	struct findings findings = {run_modules_create(),
				    ARRAY_WITH_CLEAR(struct note, clear_note)};
	return g_memdup2(&findings, sizeof(findings));
}

void findings_add(struct findings *findings, const struct analysis *analysis)
{
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
	FOR_EACH_IN (const struct run_module, module, findings->modules)
		g_hash_table_add(known, module->path);
	FOR_EACH_IN (const struct note, note, findings->notes)
		g_hash_table_add(known, note->text);
	FOR_EACH_POINTER (const struct module, module, analysis->image->modules) {
		if (g_hash_table_contains(known, module->path))
			continue;
		struct run_module kept = {g_strdup(module->path), g_strdup(module->build_id),
					  module->is_program, debug_info_is_known(module)};
		g_array_append_val(findings->modules, kept);
	}
	for (size_t i = 0; i < notes_count(analysis->notes); i++) {
		struct note note = *notes_at(analysis->notes, i);
		if (g_hash_table_contains(known, note.text))
			continue;
		note.text = g_strdup(note.text);
		g_array_append_val(findings->notes, note);
	}
}

void findings_destroy(struct findings *findings)
{
	g_array_unref(findings->modules);
	g_array_unref(findings->notes);
	g_free(findings);
}

static void clear_suspect(void *data)
{
	struct suspect *suspect = data;
	g_free((char *)suspect->trend.key);
	g_free(suspect->holder);
	g_free(suspect->fields);
	g_free(suspect->process_name);
}

GArray *suspect_list_create(void)
{
	return ARRAY_WITH_CLEAR(struct suspect, clear_suspect);
}

struct suspect *suspect_list_add(GArray *list, const struct suspect *suspect)
{
	struct suspect copy = *suspect;
	copy.trend.key = g_strdup(suspect->trend.key);
	copy.holder = g_strdup(suspect->holder);
	copy.fields = g_strdup(suspect->fields);
	copy.process_name = g_strdup(suspect->process_name);
	g_array_append_val(list, copy);
	return &g_array_index(list, struct suspect, list->len - 1);
}

struct run *run_create(void)
{
	struct run run = {.started_ns = clock_ns(CLOCK_REALTIME),
			  .suspects = suspect_list_create(),
			  suspect_list_create()};
	return g_memdup2(&run, sizeof(run));
}

void run_destroy(struct run *run)
{
	source_process_release(&run->target);
	g_clear_pointer(&run->findings, findings_destroy);
	g_array_unref(run->suspects);
	g_array_unref(run->memory_suspects);
	g_free(run->verdict);
	g_free(run);
}

void run_set_target(struct run *run, const struct source_process *target)
{
	source_process_release(&run->target);
	run->target = source_process_copy(target);
}

static void clear_key_holders(void *holders)
{
	g_free(((struct key_holders *)holders)->key);
	paths_destroy(((struct key_holders *)holders)->paths);
}

struct run_holders *run_holders_create(uint64_t sample, uint64_t elapsed_ns)
{
	struct run_holders holders = {sample, elapsed_ns,
				      ARRAY_WITH_CLEAR(struct key_holders, clear_key_holders),
				      .flaw = NULL};
	return g_memdup2(&holders, sizeof(holders));
}

void run_holders_destroy(struct run_holders *holders)
{
	g_array_unref(holders->keys);
	g_clear_pointer(&holders->outline, g_array_unref);
	g_free(holders->flaw);
	g_free(holders);
}

const struct key_holders *run_holders_find(const struct run_holders *holders, const char *key)
{
	FOR_EACH_IN (const struct key_holders, held, holders->keys)
		if (g_str_equal(held->key, key))
			return held;
	return NULL;
}

void run_holders_add(struct run_holders *holders, const struct key_holders *more, unsigned limit)
{
	if (!run_holders_find(holders, more->key))
		g_array_append_val(holders->keys,
				   ((struct key_holders){.key = g_strdup(more->key)}));
	struct key_holders *held = (struct key_holders *)run_holders_find(holders, more->key);
	held->paths = paths_add(held->paths, more->paths, limit);
	held->retained += more->retained;
	held->is_suspect |= more->is_suspect;
}
