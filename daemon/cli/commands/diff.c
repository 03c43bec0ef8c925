#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/gate.h"
#include "report/folder/json_out.h"
#include "report/folder/run_writer.h"
#include "report/text/census_table.h"
#include "report/text/difference_report.h"
#include "report/text/message.h"
#include "report/text/text.h"

#define SIDE __attribute__((cleanup(diff_side_release))) struct diff_side

static const char *name_of(const struct run_module *module)
{
	return strrchr(module->path, '/') ? strrchr(module->path, '/') + 1 : module->path;
}

/* Objects then move between keys though the program has not changed. */
static void warn_of_debug_info(const GArray *old_modules, const GArray *new_modules)
{
	for (guint i = 0; old_modules && new_modules && i < old_modules->len; i++) {
		for (guint k = 0; k < new_modules->len; k++) {
			const struct run_module *old =
				&g_array_index(old_modules, struct run_module, i);
			const struct run_module *new =
				&g_array_index(new_modules, struct run_module, k);
			bool is_same = strcmp(name_of(old), name_of(new)) == 0 ||
				       (old->is_program && new->is_program);
			if (is_same && old->has_debug_info != new->has_debug_info)
				message_say(
					"the sides had different debug information: only the %s one "
					"had it for %s, so objects may have moved between keys, "
					"though the net change holds; give both the same debug files",
					old->has_debug_info ? "old" : "new", name_of(new));
		}
	}
}

static bool print(const struct difference *difference, const struct options *options,
		  bool is_partial, GError **error)
{
	g_autoptr(GString) out = g_string_new(NULL);
	if (options->format == FORMAT_CSV) {
		difference_report_append_csv(out, difference, options_top(options, 0));
	} else if (options->format == FORMAT_JSON) {
		json_t *result = json_pack("{si ss}", "format_version", RUN_FORMAT_VERSION,
					   "status", is_partial ? "partial" : "ok");
		json_object_update_new(
			result, difference_report_to_json(difference, options_top(options, 0)));
		json_out_document(out, result);
	} else {
		struct terminal terminal = terminal_of(STDOUT_FILENO);
		difference_report_append_table(out, &terminal, difference,
					       options_top(options, CENSUS_TABLE_DEFAULT_TOP));
	}
	return command_print(out, error);
}

static int diff(const struct options *options, GError **error)
{
	SIDE old = {0};
	SIDE new = {0};
	if (!diff_side_read(&old, options->arguments[0], options, error) ||
	    !diff_side_read(&new, options->arguments[1], options, error))
		return error_is(*error, ERROR_SKIPPED) ? STATUS_PARTIAL : STATUS_FAILED;
	OWNED(difference) difference = difference_create(old.kept.census, new.kept.census);
	bool is_partial = old.kept.flaw || new.kept.flaw;
	if (!print(difference, options, is_partial, error))
		return STATUS_FAILED;

	warn_of_debug_info(old.kept.modules, new.kept.modules);
	const char *flaws[] = {old.kept.flaw, new.kept.flaw};
	for (size_t i = 0; i < G_N_ELEMENTS(flaws); i++)
		if (flaws[i])
			message_say("%s is partial, so the change may be wrong: %s",
				    options->arguments[i], flaws[i]);
	bool is_above = gate_judge(&old, &new, difference, options);
	return is_above ? STATUS_LIMIT_PASSED : is_partial ? STATUS_PARTIAL : STATUS_OK;
}

const struct command diff_command = {
	.name = "diff",
	.bit = FOR_DIFF,
	.arguments = "OLD NEW",
	.min_arguments = 2,
	.max_arguments = 2,
	.summary = "show how each key changed between two censuses",
	.description =
		"Prints the keys that changed, largest growth first. Each side is a SOURCE, a "
		"census CSV file, a file of ghc-debug's, or a census that a run kept: "
		"DIR@first, DIR@last, DIR@peak or DIR@LABEL. With a limit it is a gate for CI, which a "
		"partial census never passes.",
	.example = "heapcensus diff night@first night@last\n"
		   "heapcensus diff before.csv 4121\n"
		   "heapcensus diff out@warm out@done --fail-above 64K",
	.run = diff,
};
