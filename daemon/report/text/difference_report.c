#include "report/text/difference_report.h"

#include "report/csv/csv.h"
#include "report/text/grid.h"

static void add_row(struct grid *grid, const struct difference_row *row, enum style style)
{
	grid_add(grid, "change", 0, grid_style_of(row->total_change),
		 text_size_change(row->total_change));
	grid_add(grid, "objects", 0, grid_style_of(row->count_change),
		 text_count_change(row->count_change));
	grid_add(grid, "total", 1, style, text_size(row->total));
	grid_add(grid, "count", 2, style, text_count(row->count));
	grid_end_row(grid, style, row->key);
}

static void add_rest(struct grid *grid, const struct difference *difference, size_t start,
		     size_t end)
{
	g_autofree char *key = g_strdup_printf("(%s more %s)", text_count(end - start).text,
					       end - start == 1 ? "key" : "keys");
	struct difference_row rest = {.key = key};
	for (size_t i = start; i < end; i++)
		difference_row_merge(&rest, difference_row(difference, i));
	add_row(grid, &rest, STYLE_FAINT);
}

void difference_report_append_table(GString *out, const struct terminal *terminal,
				    const struct difference *difference, unsigned top)
{
	const struct difference_row *sum = &difference->sum;
	size_t count = difference->rows->len;
	if (!count) {
		terminal_add_line(out, terminal, STYLE_BOLD, "no change: %s in %s",
				  text_size(sum->total).text, text_objects(sum->count).text);
		return;
	}
	terminal_add_line(out, terminal, STYLE_BOLD, "%s%s and %s object%s, to %s in %s",
			  text_size_change(sum->total_change).text, sum->total_change ? "" : " B",
			  text_count_change(sum->count_change).text,
			  ABS(sum->count_change) == 1 ? "" : "s", text_size(sum->total).text,
			  text_objects(sum->count).text);
	g_string_append_c(out, '\n');

	/* The rows that are left out lie in the middle, where the changes are small. */
	size_t start = 0, end = count;
	for (unsigned shown = 0; start < end && (!top || shown < top); shown++) {
		if (difference_row(difference, start)->total_change >=
		    -difference_row(difference, end - 1)->total_change)
			start++;
		else
			end--;
	}
	OWNED(grid) grid = grid_create();
	for (size_t i = 0; i < count; i++) {
		if (i < start || i >= end)
			add_row(grid, difference_row(difference, i), STYLE_PLAIN);
		else if (i == start)
			add_rest(grid, difference, start, end);
	}
	grid_append(grid, out, terminal);
}

void difference_report_append_csv(GString *out, const struct difference *difference, unsigned top)
{
	g_string_append(out, "key,total_change,count_change,total,count\n");
	for (size_t i = 0; i < difference->rows->len && (!top || i < top); i++) {
		const struct difference_row *row = difference_row(difference, i);
		csv_add_text(out, row->key);
		csv_add_signed(out, row->total_change);
		csv_add_signed(out, row->count_change);
		csv_add_number(out, row->total);
		csv_add_number(out, row->count);
		csv_end_row(out);
	}
}

static json_t *row_to_json(const struct difference_row *row)
{
	return json_pack("{so* sI sI sI sI}", "key", row->key ? text_to_json(row->key) : NULL,
			 "total_change", (json_int_t)row->total_change, "count_change",
			 (json_int_t)row->count_change, "total", (json_int_t)row->total, "count",
			 (json_int_t)row->count);
}

json_t *difference_report_to_json(const struct difference *difference, unsigned top)
{
	json_t *result = row_to_json(&difference->sum), *rows = json_array();
	for (size_t i = 0; i < difference->rows->len && (!top || i < top); i++)
		json_array_append_new(rows, row_to_json(difference_row(difference, i)));
	json_object_set_new(result, "rows", rows);
	return result;
}
