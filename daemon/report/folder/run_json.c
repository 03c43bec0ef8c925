#include "report/folder/run_json.h"

#include "base/text_file.h"

json_t *run_json_read(const char *folder, const char *name, GError **error)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	g_autoptr(GBytes) bytes = text_file_read(path, error);
	g_autoptr(GBytes) text = bytes ? text_file_decode(path, bytes, false, error) : NULL;
	if (!text)
		return NULL;
	json_error_t problem;
	json_t *file =
		json_loadb(g_bytes_get_data(text, NULL) ?: "", g_bytes_get_size(text), 0, &problem);
	if (!file)
		error_set(error, ERROR_FAILED,
			  "%s is damaged at line %d: %s; restore it, or remove it to read the rest",
			  path, problem.line, problem.text);
	return file;
}

bool run_json_check_version(const char *folder, const json_t *file, GError **error)
{
	return json_integer_value(json_object_get(file, "format_version")) <= RUN_FORMAT_VERSION ||
	       error_set(error, ERROR_FAILED,
			 "%s was recorded in a newer format; upgrade heapcensus to read it",
			 folder);
}

bool run_json_is_filtered(const json_t *description)
{
	static const char *const filters[] = {"from", "match", "exclude", "unreachable"};
	const json_t *options = json_object_get(description, "options");
	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
		const json_t *value = json_object_get(options, filters[i]);
		if (value && !json_is_false(value) && !json_is_null(value))
			return true;
	}
	return false;
}
