#include "report/csv/csv_row.h"

#include <string.h>

#include "base/array.h"

void csv_row_init(struct csv_row *row)
{
	*row = (struct csv_row){.texts = g_string_new(NULL), .starts = ARRAY_OF(size_t)};
}

void csv_row_release(struct csv_row *row)
{
	g_string_free(row->texts, TRUE);
	g_array_unref(row->starts);
}

static bool take(struct csv_position *position, char character)
{
	bool is_there = position->at < position->end && *position->at == character;
	position->at += is_there;
	return is_there;
}

static void read_quoted(struct csv_row *row, struct csv_position *position)
{
	while (position->at < position->end) {
		char character = *position->at++;
		if (character == '"' && !take(position, '"'))
			return;
		position->line += character == '\n';
		g_string_append_c(row->texts, character);
	}
	row->has_open_quote = true;
}

/* The length of the blank that starts or ends there, or 0. Pasted text has no-break spaces. */
static size_t blank_at(const char *start, const char *end, bool at_end)
{
	static const char no_break[] = "\u00a0";
	if (start < end && strchr(" \t", at_end ? end[-1] : *start))
		return 1;
	return end - start >= 2 && memcmp(at_end ? end - 2 : start, no_break, 2) == 0 ? 2 : 0;
}

static void read_cell(struct csv_row *row, struct csv_position *position)
{
	size_t start = row->texts->len;
	g_array_append_val(row->starts, start);
	while (position->at < position->end && *position->at != position->delimiter &&
	       blank_at(position->at, position->end, false))
		position->at += blank_at(position->at, position->end, false);
	if (take(position, '"'))
		read_quoted(row, position);

	const char *from = position->at, *to = from;
	while (to < position->end && *to != position->delimiter && *to != '\n' && *to != '\r')
		to++;
	position->at = to;
	while (blank_at(from, to, true))
		to -= blank_at(from, to, true);
	g_string_append_len(row->texts, from, to - from);
	g_string_append_c(row->texts, '\0');
}

bool csv_row_read(struct csv_row *row, struct csv_position *position)
{
	while (position->at < position->end) {
		g_string_truncate(row->texts, 0);
		g_array_set_size(row->starts, 0);
		row->line = position->line;
		row->has_open_quote = false;
		do
			read_cell(row, position);
		while (take(position, position->delimiter));
		row->has_line_end = take(position, '\r');
		row->has_line_end |= take(position, '\n');
		position->line++;
		if (row->texts->len > row->starts->len)
			return true;
	}
	return false;
}

const char *csv_row_cell(const struct csv_row *row, int column)
{
	if (column < 0 || (unsigned)column >= row->starts->len)
		return "";
	return row->texts->str + g_array_index(row->starts, size_t, column);
}
