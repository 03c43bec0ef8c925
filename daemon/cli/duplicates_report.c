#include "cli/duplicates_report.h"

#include <unistd.h>

#include "cli/command.h"
#include "cli/single_census.h"
#include "contents/duplicates.h"
#include "report/csv/csv.h"
#include "report/folder/holders_file.h"
#include "report/folder/json_out.h"
#include "report/folder/run_writer.h"
#include "report/text/holders_text.h"
#include "report/text/text.h"

enum {
	DEFAULT_TOP = 20,
	PATHS_OF_A_ROW = 3,
};

struct report {
	const struct analysis *analysis;
	struct duplicates *duplicates;
	GString *out;
};

static const char *key_of(const struct report *report, const struct copies *copies)
{
	return keys_text(report->analysis->keys,
			 names_of(report->analysis->names, copies->first)->key);
}

static void append_csv(const struct report *report)
{
	g_string_append(report->out, "key,preview,copies,wasted\n");
	FOR_EACH_IN (const struct copies, copies, report->duplicates->rows) {
		g_autofree char *preview = duplicates_preview(report->duplicates, copies);
		csv_add_text(report->out, key_of(report, copies));
		csv_add_text(report->out, preview);
		csv_add_number(report->out, copies->count);
		csv_add_number(report->out, copies->wasted);
		csv_end_row(report->out);
	}
}

static json_t *row_to_json(const struct report *report, const struct copies *copies, bool has_paths)
{
	g_autofree char *preview = duplicates_preview(report->duplicates, copies);
	target_addr address = heap_address(report->analysis->heap, copies->first);
	json_t *row = json_pack("{so ss sI sI ss}", "key", text_to_json(key_of(report, copies)),
				"preview", preview, "copies", (json_int_t)copies->count, "wasted",
				(json_int_t)copies->wasted, "address",
				text_printf("0x%" G_GINT64_MODIFIER "x", address).text);
	if (has_paths) {
		OWNED(paths) paths = duplicates_paths(report->duplicates, copies, PATHS_OF_A_ROW);
		json_auto_t *entry = holders_file_key_to_json("", paths);
		json_object_set(row, "paths", json_object_get(entry, "paths"));
	}
	return row;
}

/* Finding a row's paths takes a pass over the heap, so of a whole list only the first have them. */
static void append_json(const struct report *report, unsigned top)
{
	const struct duplicates *duplicates = report->duplicates;
	json_t *rows = json_array();
	FOR_EACH_IN (const struct copies, copies, duplicates->rows)
		json_array_append_new(
			rows,
			row_to_json(report, copies, top || json_array_size(rows) < DEFAULT_TOP));
	json_out_document(report->out,
			  json_pack("{si sI sI so}", "format_version", RUN_FORMAT_VERSION, "wasted",
				    (json_int_t)duplicates->wasted, "row_count",
				    (json_int_t)duplicates->row_count, "rows", rows));
}

static void append_row(const struct report *report, const struct terminal *terminal,
		       const struct copies *copies, bool has_paths)
{
	g_autofree char *preview = duplicates_preview(report->duplicates, copies);
	g_string_append_c(report->out, '\n');
	terminal_add_line(report->out, terminal, STYLE_PLAIN, "  %s in %s copies of %s",
			  text_size(copies->wasted).text, text_count(copies->count).text,
			  key_of(report, copies));
	terminal_add_line(report->out, terminal, STYLE_BOLD, "    %s", preview);
	if (!has_paths)
		return;
	OWNED(paths) paths = duplicates_paths(report->duplicates, copies, PATHS_OF_A_ROW);
	FOR_EACH_POINTER (const struct path, path, paths->list) {
		if (paths->count > 1)
			terminal_add_line(report->out, terminal, STYLE_FAINT,
					  "    %s of them:", text_count(path->amount.count).text);
		holders_text_append_path(report->out, terminal, path->text);
	}
}

static void append_table(const struct report *report, const struct single_census *single,
			 unsigned top)
{
	const struct duplicates *duplicates = report->duplicates;
	const struct source_process *process = source_process(single->source);
	struct terminal terminal = terminal_of(STDOUT_FILENO);
	terminal_add_line(report->out, &terminal, STYLE_BOLD,
			  "%s (pid %u): sharing equal contents would save %s of %s, in %s%s",
			  process->name, process->pid, text_size(duplicates->wasted).text,
			  text_size(census_sum(single->census).total).text,
			  text_objects(duplicates->surplus_count).text,
			  single->sample.status == SAMPLE_PARTIAL ? " (partial)" : "");
	uint64_t rest = duplicates->wasted, shown = 0;
	FOR_EACH_IN (const struct copies, copies, duplicates->rows) {
		append_row(report, &terminal, copies, shown++ < (top ?: DEFAULT_TOP));
		rest -= copies->wasted;
	}
	if (shown < duplicates->row_count)
		terminal_add_line(g_string_append_c(report->out, '\n'), &terminal, STYLE_FAINT,
				  "  %s in the copies of %s more", text_size(rest).text,
				  text_count(duplicates->row_count - shown).text);
}

static bool check_options(const struct options *options, GError **error)
{
	if (options->tree || g_file_test(options->arguments[0], G_FILE_TEST_IS_DIR))
		return error_set(
			error, ERROR_USAGE,
			"--duplicates compares the objects of one heap; give one process, a snapshot or a core file, without --tree");
	const char *misfit = options->by                           ? "--by"
			     : options->selection.retained         ? "--retained"
			     : options->format == FORMAT_GHC_DEBUG ? "--format ghc-debug"
								   : NULL;
	return !misfit ||
	       error_set(error, ERROR_USAGE,
			 "--duplicates groups objects by their type and contents; drop %s", misfit);
}

int duplicates_report_run(const struct options *options, GError **error)
{
	OWNED(single_census)
	single = check_options(options, error)
			 ? single_census_take(options->arguments[0], options, error)
			 : NULL;
	OWNED(selection)
	selection = single ? selection_create(&options->selection, single->analysis, error) : NULL;
	struct group_by by;
	if (!selection || !group_by_parse("type", &by, error))
		return STATUS_FAILED;
	unsigned top = options_top(options, options->format == FORMAT_TABLE ? DEFAULT_TOP : 0);
	OWNED(duplicates)
	duplicates =
		duplicates_find(single->analysis, selection_mark(selection, &by, NULL), top, error);
	if (!duplicates || (options->format != FORMAT_CSV &&
			    !analysis_has_room_for_forest(single->analysis, error)))
		return STATUS_FAILED;
	g_autoptr(GString) out = g_string_new(NULL);
	struct report report = {single->analysis, duplicates, out};
	if (options->format == FORMAT_CSV)
		append_csv(&report);
	else if (options->format == FORMAT_JSON)
		append_json(&report, top);
	else
		append_table(&report, single, top);
	if (!command_print(out, error))
		return STATUS_FAILED;
	return single->sample.status == SAMPLE_OK ? STATUS_OK : STATUS_PARTIAL;
}
