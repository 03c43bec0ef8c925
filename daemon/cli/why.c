#include <errno.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/key_choice.h"
#include "cli/single_census.h"
#include "report/folder/census_file.h"
#include "report/folder/holders_file.h"
#include "report/folder/json_out.h"
#include "report/folder/run_writer.h"
#include "report/text/holders_text.h"
#include "report/text/message.h"
#include "report/text/text.h"

enum {
	TABLE_PATHS = 10
};

static unsigned top_of(const struct options *options)
{
	return options_top(options, options->format == FORMAT_TABLE ? TABLE_PATHS : 0);
}

/* `preface` is a line for the table, or NULL. */
static bool print(const struct options *options, json_t *entry, const char *preface, GError **error)
{
	g_autoptr(GString) out = g_string_new(NULL);
	if (options->format == FORMAT_CSV) {
		holders_text_append_csv(out, entry);
	} else if (options->format == FORMAT_JSON) {
		json_t *result = json_pack("{si}", "format_version", RUN_FORMAT_VERSION);
		json_object_update(result, entry);
		json_out_document(out, result);
	} else {
		struct terminal terminal = terminal_of(STDOUT_FILENO);
		if (preface)
			terminal_add_line(out, &terminal, STYLE_FAINT, "%s", preface);
		holders_text_append_key(out, &terminal, entry);
	}
	return command_print(out, error);
}

static json_t *find_paths(const struct single_census *single, const struct options *options,
			  const char *key, GError **error)
{
	struct analysis *analysis = single->analysis;
	g_autofree char *fields = options_joined_by(options);
	struct group_by by;
	OWNED(selection) selection = selection_create(&options->selection, analysis, error);
	if (!selection || !group_by_parse(fields, &by, error) ||
	    !analysis_has_room_for_holders(analysis, error))
		return NULL;
	/* Patterns tell types apart by themselves, which spares a pass over the objects. */
	bool is_type = g_str_equal(fields, "type");
	const uint8_t *selected = selection_mark(selection, &by, is_type ? NULL : key);
	OWNED(tally) tally = tally_create(analysis_patterns(analysis), selected);
	OWNED(paths) paths = paths_create(tally, is_type ? key : NULL, top_of(options));
	return holders_file_key_to_json(key, paths);
}

static int ask_source(const struct options *options, GError **error)
{
	g_autofree char *lister = key_choice_lister(options);
	if (!options->arguments[1]) {
		error_set(error, ERROR_USAGE, "why needs a KEY; %s", lister);
		return STATUS_FAILED;
	}
	OWNED(single_census) single = single_census_take(options->arguments[0], options, error);
	if (!single)
		return STATUS_FAILED;
	g_autoptr(GPtrArray) keys = key_choice_list(single->census);
	const char *key = key_choice_find(keys, options->arguments[1], lister, error);
	json_auto_t *entry = key ? find_paths(single, options, key, error) : NULL;
	if (!entry)
		return STATUS_FAILED;
	guint row = 0;
	if (options->selection.retained && g_ptr_array_find(keys, key, &row))
		json_object_set_new(
			entry, "retained",
			json_integer((json_int_t)census_row(single->census, row)->retained));
	if (!print(options, entry, NULL, error))
		return STATUS_FAILED;
	return single->sample.status == SAMPLE_OK ? STATUS_OK : STATUS_PARTIAL;
}

static int print_suspects(const struct options *options, GError **error)
{
	json_auto_t *run = holders_file_read(options->arguments[0], "run.json", error);
	if (!run)
		return STATUS_FAILED;
	if (options->format != FORMAT_TABLE) {
		error_set(error, ERROR_USAGE,
			  "--format needs a KEY; the suspects are in %s/run.json",
			  options->arguments[0]);
		return STATUS_FAILED;
	}
	g_autoptr(GString) out = g_string_new(NULL);
	struct terminal terminal = terminal_of(STDOUT_FILENO);
	holders_text_append_suspects(out, &terminal, json_object_get(run, "suspects"),
				     options_top(options, 0));
	return command_print(out, error) ? STATUS_OK : STATUS_FAILED;
}

static json_t *find_kept(const char *folder, const json_t *holders, const char *word,
			 GError **error)
{
	/* The census only helps to tell a key whose paths were not kept from one that never was. */
	g_autofree char *path = g_build_filename(folder, "census.csv", NULL);
	OWNED(census) census = census_file_read(path, NULL);
	g_autoptr(GPtrArray) keys = key_choice_list(census);
	const json_t *kept = json_object_get(holders, "keys");
	for (size_t i = 0; i < json_array_size(kept); i++) {
		const char *key = holders_file_text(json_array_get(kept, i), "key");
		if (!g_ptr_array_find_with_equal_func(keys, key, g_str_equal, NULL))
			g_ptr_array_add(keys, (void *)key);
	}
	g_autofree char *lister = g_strdup_printf("%s lists the keys", path);
	const char *key = key_choice_find(keys, word, lister, error);
	json_t *entry = key ? holders_file_find(kept, "key", key) : NULL;
	if (key && !entry)
		error_set(
			error, ERROR_FAILED,
			"the run kept paths only for its suspects and its largest keys, and none for \"%s\"; ask the process or a snapshot of it",
			key);
	return entry;
}

static int ask_folder(const struct options *options, GError **error)
{
	const struct selection_options *filters = &options->selection;
	const char *folder = options->arguments[0];
	g_autofree char *description = g_build_filename(folder, "run.json", NULL);
	if (access(description, F_OK) != 0 && errno == ENOENT) {
		error_set(error, ERROR_FAILED,
			  "%s is not a run's folder; for a process of that name, give its id",
			  folder);
		return STATUS_FAILED;
	}
	g_autofree char *by = options_joined_by(options);
	if (filters->from || filters->unreachable || filters->match || filters->exclude ||
	    !g_str_equal(by, "type")) {
		error_set(
			error, ERROR_USAGE,
			"a run's folder has its paths by type and as the run filtered them; drop --by and the filters, or ask the process or a snapshot");
		return STATUS_FAILED;
	}
	if (!options->arguments[1])
		return print_suspects(options, error);
	json_auto_t *holders = holders_file_read(folder, HOLDERS_FILE, error);
	json_t *entry = holders ? find_kept(folder, holders, options->arguments[1], error) : NULL;
	if (!entry)
		return STATUS_FAILED;
	json_t *paths = json_object_get(entry, "paths");
	while (top_of(options) && json_array_size(paths) > top_of(options))
		json_array_remove(paths, json_array_size(paths) - 1);
	json_object_set(entry, "sample", json_object_get(holders, "sample"));
	json_object_set(entry, "seconds", json_object_get(holders, "seconds"));
	double seconds = json_number_value(json_object_get(holders, "seconds"));
	g_autofree char *preface = g_strdup_printf(
		"as of sample %" G_GUINT64_FORMAT ", %s into the run",
		holders_file_number(holders, "sample"),
		text_duration((uint64_t)(CLAMP(seconds, 0, G_MAXUINT32) * NS_PER_SECOND)).text);
	const char *flaw = holders_file_text(holders, "partial");
	if (*flaw)
		message_say("partial: %s", flaw);
	if (!print(options, entry, preface, error))
		return STATUS_FAILED;
	return *flaw ? STATUS_PARTIAL : STATUS_OK;
}

static int why(const struct options *options, GError **error)
{
	if (g_file_test(options->arguments[0], G_FILE_TEST_IS_DIR))
		return ask_folder(options, error);
	return ask_source(options, error);
}

const struct command why_command = {
	.name = "why",
	.bit = FOR_WHY,
	.arguments = "SOURCE KEY",
	.min_arguments = 1,
	.max_arguments = 2,
	.summary = "show the paths that keep a key's objects alive",
	.description =
		"Prints the shortest paths from the roots to the objects of a key, merged by their "
		"shape and largest first. A part of a key will do if only one has it. Given a "
		"run's folder, it prints the paths that the run kept or, with no KEY, its suspects.",
	.example = "heapcensus why redis-server dictEntry\n"
		   "heapcensus why 4121 shop::Order --retained\n"
		   "heapcensus why night session",
	.run = why,
};
