#include <unistd.h>

#include "cli/command.h"
#include "cli/duplicates_report.h"
#include "cli/single_census.h"
#include "report/folder/census_file.h"
#include "report/folder/ghc_debug.h"
#include "report/folder/json_out.h"
#include "report/folder/run_file.h"
#include "report/folder/run_writer.h"
#include "report/folder/sample_file.h"
#include "report/text/census_table.h"
#include "report/text/text.h"

static void append_lost_heads(GString *out, const struct terminal *terminal,
			      const struct single_census *single, const struct options *options,
			      unsigned top)
{
	struct group_by by;
	OWNED(selection) selection = selection_create(&options->selection, single->analysis, NULL);
	if (!selection || !single->census->rows->len || !group_by_parse("root", &by, NULL))
		return;
	OWNED(census) heads = selection_count(selection, &by);
	terminal_add_line(out, terminal, STYLE_BOLD,
			  "By the head of each lost structure or cycle:");
	g_string_append_c(out, '\n');
	census_table_append(out, terminal, heads, NULL, top);
	g_string_append_c(out, '\n');
}

static void append_table(GString *out, const struct single_census *single,
			 const struct options *options)
{
	unsigned top = options_top(options, CENSUS_TABLE_DEFAULT_TOP);
	struct terminal terminal = terminal_of(STDOUT_FILENO);
	const struct source_process *process = source_process(single->source);
	const struct sample *sample = &single->sample;
	struct census_row sum = census_sum(single->census);
	g_autofree char *title = census_table_title(process, &sample->memory);
	terminal_add_line(out, &terminal, STYLE_BOLD, "%s: %s in %s%s", title,
			  text_size(sum.total).text, text_objects(census_row_objects(&sum)).text,
			  sample->status == SAMPLE_PARTIAL ? " (partial)" : "");
	if (process->is_live)
		terminal_add_line(out, &terminal, STYLE_FAINT, "paused for %s (%s), counted in %s",
				  text_duration(sample->pause_ns).text, sample->method,
				  text_duration(sample->census_ns).text);
	g_string_append_c(out, '\n');
	census_table_append(out, &terminal, single->census, NULL, top);
	g_string_append_c(out, '\n');
	if (options->selection.unreachable && !options->by && !process->is_service)
		append_lost_heads(out, &terminal, single, options, top);
	census_table_append_memory(out, &terminal, &sample->memory);
}

static void append_json(GString *out, const struct single_census *single,
			const struct options *options)
{
	g_autofree char *by = options_joined_by(options);
	json_t *result =
		json_pack("{si so so ss so}", "format_version", RUN_FORMAT_VERSION, "target",
			  run_file_target_to_json(source_process(single->source)), "sample",
			  sample_file_to_json(&single->sample), "by", by, "rows",
			  census_file_to_json(single->census, options_top(options, 0)));
	run_file_add_findings(result, single->findings);
	json_out_document(out, result);
}

static int take_census(const struct options *options, GError **error)
{
	if (options->duplicates)
		return duplicates_report_run(options, error);
	OWNED(single_census) single = single_census_take(options->arguments[0], options, error);
	if (!single)
		return STATUS_FAILED;
	single_census_advise(single, "census");
	g_autoptr(GString) out = g_string_new(NULL);
	switch ((enum output_format)options->format) {
	case FORMAT_TABLE:
		append_table(out, single, options);
		break;
	case FORMAT_CSV:
		census_file_append_csv(out, single->census, options_top(options, 0));
		break;
	case FORMAT_JSON:
		append_json(out, single, options);
		break;
	case FORMAT_GHC_DEBUG:
		ghc_debug_append(out, single->census, options_top(options, 0));
		break;
	}
	if (!command_print(out, error))
		return STATUS_FAILED;
	return single->sample.status == SAMPLE_OK ? STATUS_OK : STATUS_PARTIAL;
}

const struct command census_command = {
	.name = "census",
	.bit = FOR_CENSUS,
	.arguments = "SOURCE",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "print one census",
	.description =
		"Counts the objects in the heap of a process, a snapshot or a core file, and "
		"prints their total, count and sizes per key, largest first. A process stops "
		"only while its image is taken.",
	.example = "heapcensus census 4121\n"
		   "heapcensus census 4121 --duplicates\n"
		   "heapcensus census redis-server --by type2 --format csv > census2.csv",
	.run = take_census,
};
