#include "report/text/grid.h"

#include <string.h>

#include "base/array.h"

enum {
	MAX_COLUMNS = 12,
	GAP = 2,
	MIN_KEY_WIDTH = 12,
	WANTED_KEY_WIDTH = 32
};

struct column {
	const char *heading;
	unsigned width, expendable;
};

struct row {
	struct short_text texts[MAX_COLUMNS];
	enum style styles[MAX_COLUMNS], key_style;
	char *key;
};

struct grid {
	struct column columns[MAX_COLUMNS];
	unsigned column_count, next_column;
	size_t longest_key;
	struct row next;
	GArray *rows;
};

struct grid *grid_create(void)
{
	struct grid *grid = g_new0(struct grid, 1);
	grid->rows = ARRAY_OF(struct row);
	return grid;
}

void grid_destroy(struct grid *grid)
{
	for (size_t i = 0; i < grid->rows->len; i++)
		g_free(g_array_index(grid->rows, struct row, i).key);
	g_array_unref(grid->rows);
	g_free(grid);
}

void grid_add(struct grid *grid, const char *heading, unsigned expendable, enum style style,
	      struct short_text text)
{
	unsigned at = grid->next_column++;
	g_assert(at < MAX_COLUMNS);
	size_t width = MAX(strlen(heading), strlen(text.text));
	grid->columns[at] =
		(struct column){heading, MAX(grid->columns[at].width, width), expendable};
	grid->next.texts[at] = text;
	grid->next.styles[at] = style;
}

void grid_end_row(struct grid *grid, enum style style, const char *key)
{
	grid->next.key = g_strdup(key);
	grid->next.key_style = style;
	g_array_append_val(grid->rows, grid->next);
	grid->longest_key = MAX(grid->longest_key, strlen(key));
	grid->column_count = grid->next_column;
	grid->next_column = 0;
}

enum style grid_style_of(int64_t change)
{
	return change > 0 ? STYLE_GROWTH : change < 0 ? STYLE_SHRINKAGE : STYLE_FAINT;
}

/* Zeroes the width of each column that must go, and returns what is left for keys. */
static unsigned fit(const struct grid *grid, struct column *columns, unsigned width)
{
	for (;;) {
		unsigned used = 0;
		struct column *victim = NULL;
		for (struct column *column = columns; column < columns + grid->column_count;
		     column++) {
			if (!column->width)
				continue;
			used += column->width + GAP;
			if (column->expendable > (victim ? victim->expendable : 0))
				victim = column;
		}
		if (!victim || used + MIN(grid->longest_key, (size_t)WANTED_KEY_WIDTH) <= width)
			return MAX(width, used + MIN_KEY_WIDTH) - used;
		victim->width = 0;
	}
}

static void append_cell(GString *out, const struct terminal *terminal, unsigned width,
			enum style style, const char *text)
{
	if (!width)
		return;
	g_string_append_printf(out, "%*s", (int)(width - strlen(text)), "");
	terminal_append(out, terminal, style, text);
	g_string_append_printf(out, "%*s", GAP, "");
}

void grid_append(const struct grid *grid, GString *out, const struct terminal *terminal)
{
	struct column columns[MAX_COLUMNS];
	memcpy(columns, grid->columns, sizeof(columns));
	struct terminal for_keys = *terminal;
	if (terminal->width)
		for_keys.width = fit(grid, columns, terminal->width);

	for (unsigned i = 0; i < grid->column_count; i++)
		append_cell(out, terminal, columns[i].width, STYLE_BOLD, columns[i].heading);
	terminal_add_line(out, terminal, STYLE_BOLD, "key");
	FOR_EACH_IN (const struct row, row, grid->rows) {
		for (unsigned i = 0; i < grid->column_count; i++)
			append_cell(out, terminal, columns[i].width, row->styles[i],
				    row->texts[i].text);
		terminal_add_line(out, &for_keys, row->key_style, "%s", row->key);
	}
}
