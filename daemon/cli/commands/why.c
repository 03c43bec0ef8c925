#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/asked_paths.h"
#include "cli/command.h"
#include "cli/key_choice.h"
#include "report/folder/census_file.h"
#include "report/folder/holders_file.h"
#include "report/folder/json_out.h"
#include "report/folder/run_writer.h"
#include "report/text/holders_text.h"
#include "report/text/message.h"
#include "report/text/text.h"
#include "source/service.h"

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

static int ask_source(const struct options *options, GError **error)
{
	g_autofree char *lister = key_choice_lister(options);
	if (!options->arguments[1]) {
		error_set(error, ERROR_USAGE, "why needs a KEY; %s", lister);
		return STATUS_FAILED;
	}
	OWNED(run_holders) holders = run_holders_create(0, 0);
	OWNED(single_census)
	single = asked_paths_find(options->arguments[0], options,
				  (const char *const *)options->arguments + 1, top_of(options),
				  holders, error);
	if (!single)
		return STATUS_FAILED;
	g_autoptr(GPtrArray) keys = key_choice_list(single->census);
	const char *key = key_choice_find(keys, options->arguments[1], lister, error);
	if (!key)
		return STATUS_FAILED;
	const struct key_holders *held = run_holders_find(holders, key);
	json_auto_t *entry = holders_file_key_to_json(key, held->paths);
	if (options->selection.retained)
		json_object_set_new(entry, "retained", json_integer((json_int_t)held->retained));
	if (!print(options, entry, NULL, error))
		return STATUS_FAILED;
	return single->sample.status == SAMPLE_OK ? STATUS_OK : STATUS_PARTIAL;
}

static int print_conclusions(const struct options *options, const char *folder, GError **error)
{
	json_auto_t *run = holders_file_read(folder, "run.json", error);
	if (!run)
		return STATUS_FAILED;
	if (options->format != FORMAT_TABLE) {
		error_set(error, ERROR_USAGE,
			  "--format needs a KEY; the suspects are in %s/run.json", folder);
		return STATUS_FAILED;
	}
	g_autoptr(GString) out = g_string_new(NULL);
	struct terminal terminal = terminal_of(STDOUT_FILENO);
	holders_text_append_conclusions(out, &terminal, run, options_top(options, 0));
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

/* With no sample named: the latest paths, or those of the peak if the key has gone since. */
static json_t *read_holders(const char *folder, const char *word, GError **error)
{
	json_auto_t *latest = holders_file_read(folder, HOLDERS_FILE, error);
	json_t *keys = json_object_get(latest, "keys");
	for (size_t i = 0; i < json_array_size(keys); i++)
		if (strstr(holders_file_text(json_array_get(keys, i), "key"), word))
			return json_incref(latest);
	g_autofree char *place = g_build_filename(folder, RUN_PEAK_FOLDER, NULL);
	return latest ? holders_file_read(place, HOLDERS_FILE, NULL) ?: json_incref(latest) : NULL;
}

static bool check_folder(const struct options *options, const char *folder, GError **error)
{
	const struct selection_options *filters = &options->selection;
	g_autofree char *description = g_build_filename(folder, "run.json", NULL);
	if (access(description, F_OK) != 0 && errno == ENOENT)
		return error_set(
			error, ERROR_FAILED,
			"%s is not a run's folder; for a process of that name, give its id",
			folder);
	g_autofree char *by = options_joined_by(options);
	if (filters->from || filters->unreachable || filters->match || filters->exclude ||
	    !g_str_equal(by, "type"))
		return error_set(
			error, ERROR_USAGE,
			"a run's folder has its paths by type and as the run filtered them; drop --by and the filters, or ask the process or a snapshot");
	return true;
}

/* `which` is NULL unless a sample was named. */
static int ask_folder(const struct options *options, const char *folder, const char *which,
		      GError **error)
{
	KEPT kept = {0};
	if (!check_folder(options, folder, error) ||
	    (which && !kept_read(&kept, folder, which, "type", error)))
		return STATUS_FAILED;
	const char *word = options->arguments[1], *place = kept.place ?: folder;
	if (!word)
		return print_conclusions(options, place, error);
	json_auto_t *holders =
		which ? asked_paths_read(&kept, error) : read_holders(folder, word, error);
	json_t *entry = holders ? find_kept(place, holders, word, error) : NULL;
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
	const char *word = options->arguments[0], *which;
	g_autofree char *folder = NULL;
	struct source_options reach = options_for_source(options);
	if (g_file_test(word, G_FILE_TEST_IS_DIR) && !service_is_cgroup(word, &reach))
		return ask_folder(options, word, NULL, error);
	if (!g_file_test(word, G_FILE_TEST_EXISTS) && kept_split(word, &folder, &which))
		return ask_folder(options, folder, which, error);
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
		"Prints the best paths from the roots to the objects of a key, merged by their "
		"shape and largest first. A part of a key will do if only one has it. Given a "
		"run's folder, it prints the paths that the run kept, with DIR@LABEL as of that sample, or with no KEY its suspects and its verdict.",
	.example = "heapcensus why redis-server dictEntry\n"
		   "heapcensus why 4121 shop::Order --retained\n"
		   "heapcensus why night session\n"
		   "heapcensus why night@peak session",
	.run = why,
};
