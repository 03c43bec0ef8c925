#include "cli/describe.h"

#include "image/debug_info.h"

#include "report/text.h"

json_t *describe_target(const struct source_process *process)
{
	const char *stub = process->stub_inside ? "inside" : process->is_live ? "outside" : NULL;
	return json_pack("{sI so so so ss?}", "pid", (json_int_t)process->pid, "name",
			 text_to_json(process->name), "host", text_to_json(process->host),
			 "command", text_list_to_json(process->command), "stub", stub);
}

static json_t *describe_module(const struct module *module)
{
	return json_pack("{so so sb sb}", "path", text_to_json(module->path), "build_id",
			 text_to_json(module->build_id), "program", module->is_program,
			 "debug_info", debug_info_is_known(module));
}

static json_t *describe_note(const struct note *note)
{
	return json_pack("{ss so}", "kind", note->kind == NOTE_ADVICE ? "advice" : "partial",
			 "text", text_to_json(note->text));
}

void describe_analysis(json_t *description, const struct analysis *analysis)
{
	const struct image *image = analysis->image;
	json_t *modules = json_array(), *notes = json_array();
	for (size_t i = 0; i < image->modules->len; i++)
		json_array_append_new(modules, describe_module(image->modules->pdata[i]));
	for (size_t i = 0; i < notes_count(analysis->notes); i++)
		json_array_append_new(notes, describe_note(notes_at(analysis->notes, i)));
	json_object_set_new(description, "modules", modules);
	json_object_set_new(description, "notes", notes);
}
