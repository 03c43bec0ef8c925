#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/diff_side.h"
#include "report/folder/json_out.h"
#include "report/folder/run_writer.h"
#include "report/text/census_table.h"
#include "report/text/difference_report.h"
#include "report/text/message.h"
#include "report/text/text.h"

#define SIDE __attribute__((cleanup(kept_release))) struct kept

enum {
	KEYS_AT_FAULT = 5
};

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

static int64_t growth_of(const struct difference_row *row, bool in_objects)
{
	return in_objects ? row->count_change : row->total_change;
}

static int compare_growth(const void *left, const void *right, void *in_objects)
{
	int64_t a = growth_of(left, in_objects), b = growth_of(right, in_objects);
	return ORDER(b, a);
}

static bool passes_limit(const struct difference *difference, uint64_t limit, bool in_objects)
{
	int64_t growth = growth_of(&difference->sum, in_objects);
	if (limit == OPTION_UNSET || growth <= (int64_t)limit)
		return false;
	g_autoptr(GArray) rows = g_array_copy(difference->rows);
	g_array_sort_with_data(rows, compare_growth, GINT_TO_POINTER(in_objects));
	g_autoptr(GString) keys = g_string_new(NULL);
	for (size_t i = 0; i < MIN(rows->len, (size_t)KEYS_AT_FAULT); i++) {
		const struct difference_row *row = &g_array_index(rows, struct difference_row, i);
		if (growth_of(row, in_objects) <= 0)
			break;
		g_string_append(keys, i ? ", " : "");
		text_append_fitted(keys, row->key, 100);
		g_string_append_printf(keys, " (%s)",
				       in_objects ? text_count_change(row->count_change).text
						  : text_size_change(row->total_change).text);
	}
	message_say("the heap grew by %s %s%s, and --fail-above%s allows %s; at fault: %s",
		    text_count((uint64_t)growth).text, in_objects ? "object" : "byte",
		    growth == 1 ? "" : "s", in_objects ? "-count" : "", text_count(limit).text,
		    keys->str);
	return true;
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
	OWNED(difference) difference = difference_create(old.census, new.census);
	bool is_partial = old.flaw || new.flaw;
	if (!print(difference, options, is_partial, error))
		return STATUS_FAILED;

	warn_of_debug_info(old.modules, new.modules);
	const char *flaws[] = {old.flaw, new.flaw};
	for (size_t i = 0; i < G_N_ELEMENTS(flaws); i++)
		if (flaws[i])
			message_say("%s is partial, so the change may be wrong: %s",
				    options->arguments[i], flaws[i]);
	bool is_above = passes_limit(difference, options->fail_above, false);
	is_above |= passes_limit(difference, options->fail_above_count, true);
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
		"DIR@first, DIR@last or DIR@LABEL. With a limit it is a gate for CI, which a "
		"partial census never passes.",
	.example = "heapcensus diff night@first night@last\n"
		   "heapcensus diff before.csv 4121\n"
		   "heapcensus diff out@warm out@done --fail-above 64K",
	.run = diff,
};
