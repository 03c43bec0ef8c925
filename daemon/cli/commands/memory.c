#include <unistd.h>

#include "cli/command.h"
#include "cli/single_census.h"
#include "report/folder/json_out.h"
#include "report/folder/memory_file.h"
#include "report/folder/run_file.h"
#include "report/folder/run_json.h"
#include "report/folder/sample_file.h"
#include "report/text/census_table.h"
#include "report/text/grid.h"

enum {
	KEYS_PER_PART = 5
};

struct columns {
	struct grid *grid;
	uint64_t rss;
	bool has_pss, has_swap;
};

static void add_row(const struct columns *columns, const struct memory_row *row, enum style style)
{
	struct grid *grid = columns->grid;
	grid_add(grid, "resident", 0, style, text_size(row->resident));
	grid_add(grid, "share", 3, STYLE_FAINT,
		 text_printf("%.1f%%",
			     100.0 * (double)row->resident / (double)MAX(columns->rss, 1)));
	if (columns->has_pss)
		grid_add(grid, "pss", 2, style, text_size(row->pss));
	if (columns->has_swap)
		grid_add(grid, "swapped", 0, style, text_size(row->swapped));
	grid_add(grid, "count", 1, style,
		 row->count ? text_count(row->count) : (struct short_text){""});
	grid_add(grid, "part", 0, style, text_printf("%s", memory_part_names[row->part]));
	grid_end_row(grid, style, row->key);
}

static void add_part(const struct columns *columns, const GArray *rows, enum memory_part part,
		     unsigned top)
{
	struct memory_row rest = {.part = part};
	unsigned count = 0;
	FOR_EACH_IN (const struct memory_row, row, rows) {
		if (row->part != part)
			continue;
		if (count++ < top)
			add_row(columns, row, STYLE_PLAIN);
		else
			memory_row_merge(&rest, row);
	}
	struct short_text key = text_printf("(%u more)", count - top);
	rest.key = key.text;
	if (count > top)
		add_row(columns, &rest, STYLE_FAINT);
}

static void append_table(GString *out, const struct single_census *single, const GArray *rows,
			 unsigned top)
{
	struct terminal terminal = terminal_of(STDOUT_FILENO);
	const struct memory_split *memory = &single->sample.memory;
	g_autofree char *title = census_table_title(source_process(single->source), memory);
	terminal_add_line(out, &terminal, STYLE_BOLD, "%s: RSS %s%s%s%s", title,
			  text_size(memory->rss).text, memory->pss ? ", PSS " : "",
			  memory->pss ? text_size(memory->pss).text : "",
			  single->sample.status == SAMPLE_PARTIAL ? " (partial)" : "");
	g_string_append_c(out, '\n');
	OWNED(grid) grid = grid_create();
	struct columns columns = {grid, memory->rss, memory->pss, false};
	FOR_EACH_IN (const struct memory_row, row, rows)
		columns.has_swap |= row->swapped > 0;
	for (enum memory_part part = 0; part < PART_COUNT; part++)
		add_part(&columns, rows, part, top ?: G_MAXUINT);
	grid_append(grid, out, &terminal);
}

static int tell_memory(const struct options *options, GError **error)
{
	OWNED(single_census)
	single = single_census_take_with(options->arguments[0], options,
					 (struct counting_request){.wants_rows = true}, error);
	if (!single)
		return STATUS_FAILED;
	single_census_advise(single, "memory");
	g_autoptr(GArray) rows = sample_sum_rows(&single->sample);
	g_autoptr(GString) out = g_string_new(NULL);
	bool has_pss = single->sample.memory.pss;
	if (options->format == FORMAT_CSV)
		memory_file_append_rows(g_string_append(out, MEMORY_COLUMNS), rows, has_pss);
	else if (options->format == FORMAT_JSON)
		json_out_document(out,
				  json_pack("{si so so so}", "format_version", RUN_FORMAT_VERSION,
					    "target",
					    run_file_target_to_json(source_process(single->source)),
					    "sample", sample_file_to_json(&single->sample), "rows",
					    memory_file_to_json(rows, has_pss)));
	else
		append_table(out, single, rows, options_top(options, KEYS_PER_PART));
	if (!command_print(out, error))
		return STATUS_FAILED;
	return single->sample.status == SAMPLE_OK ? STATUS_OK : STATUS_PARTIAL;
}

const struct command memory_command = {
	.name = "memory",
	.bit = FOR_MEMORY,
	.arguments = "SOURCE",
	.min_arguments = 1,
	.max_arguments = 1,
	.summary = "show where all resident memory is, in the heap and outside it",
	.description =
		"Gives every resident byte a row: objects, the allocator's free memory, stacks, "
		"shared memory, the modules' data, files, and what the program maps for itself.",
	.example = "heapcensus memory 4121\n"
		   "heapcensus memory --tree postgres --format csv",
	.run = tell_memory,
};
