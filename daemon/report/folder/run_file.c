#include "report/folder/run_file.h"

#include "config.h"
#include "report/folder/json_out.h"
#include "report/folder/run_json.h"
#include "report/text/text.h"

json_t *run_file_target_to_json(const struct source_process *process)
{
	json_t *service = process->is_service ? json_true() : NULL;
	if (!process->command)
		return json_pack("{so sI so*}", "name", text_to_json(process->name), "pid",
				 (json_int_t)process->pid, "service", service);
	const char *stub = process->stub_inside ? "inside" : process->is_live ? "outside" : NULL;
	return json_pack("{sI so so so ss? so*}", "pid", (json_int_t)process->pid, "name",
			 text_to_json(process->name), "host", text_to_json(process->host),
			 "command", text_list_to_json(process->command), "stub", stub, "service",
			 service);
}

static json_t *module_to_json(const struct run_module *module)
{
	return json_pack("{so so sb sb}", "path", text_to_json(module->path), "build_id",
			 text_to_json(module->build_id), "program", module->is_program,
			 "debug_info", module->has_debug_info);
}

static json_t *note_to_json(const struct note *note)
{
	return json_pack("{ss so}", "kind", note->kind == NOTE_ADVICE ? "advice" : "partial",
			 "text", text_to_json(note->text));
}

void run_file_add_findings(json_t *document, const struct findings *findings)
{
	json_t *modules = json_array(), *notes = json_array();
	for (size_t i = 0; i < findings->modules->len; i++)
		json_array_append_new(modules, module_to_json(&g_array_index(
						       findings->modules, struct run_module, i)));
	for (size_t i = 0; i < findings->notes->len; i++)
		json_array_append_new(
			notes, note_to_json(&g_array_index(findings->notes, struct note, i)));
	json_object_set_new(document, "modules", modules);
	json_object_set_new(document, "notes", notes);
}

static const char *cause_name(const struct ending *ending)
{
	static const char *const names[] = {
		[ENDING_COUNT] = "count",
		[ENDING_DURATION] = "duration",
		[ENDING_INTERRUPTED] = "interrupted",
		[ENDING_ERROR] = "error",
	};
	if (ending->cause != ENDING_TARGET)
		return names[ending->cause];
	if (ending->target.out_of_memory)
		return "out_of_memory";
	if (ending->target.signal)
		return "target_killed";
	return ending->target.exited ? "target_exited" : "target_ended";
}

static json_t *ending_to_json(const struct run *run)
{
	const struct ending *ending = &run->ending;
	if (!ending->cause)
		return json_null();
	g_autofree char *text = ending_text(ending);
	json_t *object = json_pack("{ss so ss so}", "time", text_time(run->ended_ns).text,
				   "seconds", json_out_seconds(run->elapsed_ns), "cause",
				   cause_name(ending), "text", text_to_json(text));
	if (ending->target.signal)
		json_object_set_new(object, "signal", json_integer(ending->target.signal));
	else if (ending->target.exited)
		json_object_set_new(object, "exit_code", json_integer(ending->target.exit_code));
	return object;
}

static json_int_t whole(double rate)
{
	return (json_int_t)CLAMP(rate, -1e18, 1e18);
}

static json_t *suspect_to_json(const struct suspect *suspect)
{
	const struct trend *trend = &suspect->trend;
	json_t *pids = json_array();
	for (unsigned i = 0; i < MIN(suspect->process_count, SUSPECT_PIDS); i++)
		json_array_append_new(pids, json_integer(suspect->pids[i]));
	return json_pack("{so sI sI so sI sI so sb}", "key", text_to_json(trend->key),
			 "bytes_per_hour", whole(trend->bytes_per_hour), "objects_per_hour",
			 whole(trend->objects_per_hour), "since_seconds",
			 json_out_seconds(trend->since_ns), "growth", (json_int_t)trend->growth,
			 "count", (json_int_t)trend->count, "pids", pids, "ended",
			 suspect->has_ended);
}

json_t *run_file_conclusions_to_json(const struct run *run)
{
	json_t *keys = json_array(), *rows = json_array();
	FOR_EACH_IN (const struct suspect, suspect, run->suspects) {
		json_t *entry = suspect_to_json(suspect);
		json_object_update_new(
			entry, json_pack("{sI so si sb}", "total", (json_int_t)suspect->trend.total,
					 "holder", text_to_json(suspect->holder), "leak",
					 suspect->leak, "doubtful", suspect->is_doubtful));
		json_array_append_new(keys, entry);
	}
	FOR_EACH_IN (const struct suspect, suspect, run->memory_suspects) {
		json_t *entry = json_pack("{ss sI}", "part", memory_part_names[suspect->part],
					  "resident", (json_int_t)suspect->trend.total);
		json_object_update_new(entry, suspect_to_json(suspect));
		json_array_append_new(rows, entry);
	}
	return json_pack("{so so so}", "verdict", text_to_json(run->verdict), "suspects", keys,
			 "memory_suspects", rows);
}

void run_file_add_run(json_t *document, const struct run *run, json_t *options)
{
	json_object_update_new(document,
			       json_pack("{ss ss so sO so sI}", "release", PACKAGE_VERSION,
					 "started", text_time(run->started_ns).text, "target",
					 run_file_target_to_json(&run->target), "options", options,
					 "ended", ending_to_json(run), "memory_limit",
					 (json_int_t)run->memory_limit));
	json_object_update_new(document, run_file_conclusions_to_json(run));
	if (run->findings)
		run_file_add_findings(document, run->findings);
}

GArray *run_file_read_modules(const char *folder)
{
	json_auto_t *document = run_json_read(folder, "run.json", NULL);
	const json_t *list = json_object_get(document, "modules");
	GArray *modules = run_modules_create();
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *entry = json_array_get(list, i);
		struct run_module module = {
			.path = g_strdup(json_string_value(json_object_get(entry, "path")) ?: ""),
			.is_program = json_is_true(json_object_get(entry, "program")),
			.has_debug_info = json_is_true(json_object_get(entry, "debug_info"))};
		g_array_append_val(modules, module);
	}
	return modules;
}
