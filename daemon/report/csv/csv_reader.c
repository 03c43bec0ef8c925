#include "report/csv/csv_reader.h"

#include <string.h>

#include "base/array.h"
#include "base/text_file.h"
#include "report/csv/csv.h"
#include "report/csv/csv_number.h"
#include "report/csv/csv_row.h"

enum {
	MAX_TITLE_ROWS = 50
};

/* What the point or comma of a number like 12.000 is, going by the rest of its column. */
enum mark {
	MARK_UNKNOWN,
	MARK_GROUPS,
	MARK_DECIMAL
};

struct column {
	char *name;
	enum mark mark;
};

struct csv_reader {
	char *name;
	GBytes *text;
	struct csv_position body, position;
	struct csv_row header, row;
	GArray *columns;
	unsigned needed_cells; /* up to the last column that has a name */
	bool is_appended;
	bool is_as_written; /* no spreadsheet has touched it, for all that we can see */
	GError *error;
};

static void clear_column(void *column)
{
	g_free(((struct column *)column)->name);
}

static struct column *column_at(const struct csv_reader *reader, unsigned index)
{
	return &g_array_index(reader->columns, struct column, index);
}

void csv_reader_destroy(struct csv_reader *reader)
{
	csv_row_release(&reader->header);
	csv_row_release(&reader->row);
	g_array_unref(reader->columns);
	g_bytes_unref(reader->text);
	g_clear_error(&reader->error);
	g_free(reader->name);
	g_free(reader);
}

static bool same_name(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, " _-\r\n");
		b += strspn(b, " _-\r\n");
		if (!*a || g_ascii_tolower(*a) != g_ascii_tolower(*b))
			return !*a && !*b;
	}
}

static int find_cell(const struct csv_row *row, const char *name, int from)
{
	for (int i = from; i < (int)row->starts->len; i++)
		if (same_name(csv_row_cell(row, i), name))
			return i;
	return -1;
}

int csv_reader_column(const struct csv_reader *reader, const char *name)
{
	return find_cell(&reader->header, name, 0);
}

/* How many of the names the row has, and the first that it lacks. */
static unsigned count_names(const struct csv_row *row, const char *const *names,
			    const char **missing)
{
	unsigned count = 0;
	*missing = NULL;
	for (; *names; names++) {
		if (find_cell(row, *names, 0) >= 0)
			count++;
		else if (!*missing)
			*missing = *names;
	}
	return count;
}

static bool find_header(struct csv_reader *reader, const char *const *required, GError **error)
{
	size_t size;
	const char *text = g_bytes_get_data(reader->text, &size);
	if (!size)
		return error_set(error, ERROR_FAILED, "%s is empty", reader->name);
	const char *nearest_lacks = required[0], *missing;
	unsigned nearest_count = 0;
	for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
		reader->body = (struct csv_position){text, text + size, 1, *delimiter};
		for (int i = 0; i < MAX_TITLE_ROWS && csv_row_read(&reader->header, &reader->body);
		     i++) {
			unsigned count = count_names(&reader->header, required, &missing);
			if (!missing)
				return true;
			if (count > nearest_count) {
				nearest_count = count;
				nearest_lacks = missing;
			}
		}
	}
	g_autofree char *names = g_strjoinv(", ", (char **)required);
	return error_set(error, ERROR_FAILED,
			 "%s has no column \"%s\"; it needs a header row that names %s",
			 reader->name, nearest_lacks, names);
}

static bool take_columns(struct csv_reader *reader, const char *const *required, GError **error)
{
	for (; *required; required++)
		if (find_cell(&reader->header, *required,
			      csv_reader_column(reader, *required) + 1) >= 0)
			return error_set(error, ERROR_FAILED,
					 "%s has two columns \"%s\"; rename or remove one",
					 reader->name, *required);
	for (unsigned i = 0; i < reader->header.starts->len; i++) {
		struct column column = {.name = g_strdup(csv_row_cell(&reader->header, (int)i))};
		g_array_append_val(reader->columns, column);
		if (*column.name)
			reader->needed_cells = i + 1;
	}
	return true;
}

static bool starts_with(GBytes *bytes, GBytes *start)
{
	size_t size = g_bytes_get_size(start);
	return size <= g_bytes_get_size(bytes) &&
	       memcmp(g_bytes_get_data(bytes, NULL), g_bytes_get_data(start, NULL), size) == 0;
}

struct csv_reader *csv_reader_create(const char *name, GBytes *bytes, const char *const *required,
				     enum csv_flags flags, GError **error)
{
	GBytes *text = text_file_decode(name, bytes, flags & CSV_APPENDED, error);
	if (!text)
		return NULL;
	OWNED(csv_reader) reader = g_new0(struct csv_reader, 1);
	reader->name = g_strdup(name);
	reader->text = text;
	reader->is_appended = flags & CSV_APPENDED;
	reader->columns = ARRAY_WITH_CLEAR(struct column, clear_column);
	csv_row_init(&reader->header);
	csv_row_init(&reader->row);
	if (!find_header(reader, required, error) || !take_columns(reader, required, error))
		return NULL;
	reader->position = reader->body;
	reader->is_as_written = starts_with(bytes, text) && reader->body.delimiter == ',' &&
				reader->header.line == 1 && reader->body.at[-1] == '\n' &&
				reader->body.at[-2] != '\r';
	return g_steal_pointer(&reader);
}

struct csv_reader *csv_reader_open(const char *path, const char *const *required,
				   enum csv_flags flags, GError **error)
{
	g_autoptr(GBytes) bytes = text_file_read(path, error);
	return bytes ? csv_reader_create(path, bytes, required, flags, error) : NULL;
}

void csv_reader_fail(struct csv_reader *reader, const char *format, ...)
{
	if (reader->error)
		return;
	g_autofree char *cause = FORMATTED(format);
	error_set(&reader->error, ERROR_FAILED, "%s, line %u: %s", reader->name, reader->row.line,
		  cause);
}

bool csv_reader_finish(struct csv_reader *reader, GError **error)
{
	if (reader->error)
		g_propagate_error(error, g_error_copy(reader->error));
	return !reader->error;
}

static bool has_extra_cells(const struct csv_reader *reader)
{
	for (unsigned i = reader->columns->len; i < reader->row.starts->len; i++)
		if (*csv_row_cell(&reader->row, (int)i))
			return true;
	return false;
}

bool csv_reader_next(struct csv_reader *reader)
{
	const struct csv_row *row = &reader->row;
	do {
		if (reader->error || !csv_row_read(&reader->row, &reader->position))
			return false;
	} while (g_string_equal(row->texts, reader->header.texts));

	bool is_short = row->has_open_quote || row->starts->len < reader->needed_cells;
	if (reader->is_appended && !row->has_line_end && (is_short || reader->is_as_written))
		return false;
	if (row->has_open_quote)
		csv_reader_fail(reader, "a quoted cell never ends; the file may be cut short");
	else if (is_short)
		csv_reader_fail(reader,
				"the row has only %u of its %u cells; the file may be cut short",
				row->starts->len, reader->needed_cells);
	else if (has_extra_cells(reader))
		csv_reader_fail(
			reader,
			"the row has more cells than the header; quote those that hold \"%c\"",
			reader->position.delimiter);
	return !reader->error;
}

const char *csv_reader_text(const struct csv_reader *reader, int column)
{
	const char *text = csv_row_cell(&reader->row, column);
	return *text == '\'' && csv_needs_guard(text + 1) ? text + 1 : text;
}

static enum mark infer_mark(const struct csv_reader *reader, int column)
{
	struct csv_position position = reader->body;
	struct csv_row row;
	csv_row_init(&row);
	bool groups = false, decimals = false;
	while (csv_row_read(&row, &position)) {
		uint64_t value;
		enum csv_number kind = csv_number_parse_whole(csv_row_cell(&row, column), &value);
		/* A column with decimals would have them on every number. */
		groups |= kind == CSV_NUMBER_GROUPED || (kind == CSV_NUMBER_PLAIN && value < 1000);
		decimals |= kind == CSV_NUMBER_DECIMAL;
	}
	csv_row_release(&row);
	return groups == decimals ? MARK_UNKNOWN : groups ? MARK_GROUPS : MARK_DECIMAL;
}

static uint64_t fail_number(struct csv_reader *reader, int column, const char *problem)
{
	csv_reader_fail(reader, "\"%.40s\" in the column %s %s", csv_row_cell(&reader->row, column),
			column_at(reader, column)->name, problem);
	return 0;
}

/* Decides whether a cell like 12.000 is 12 or 12000, by the rest of its column. */
static uint64_t settle(struct csv_reader *reader, int column, uint64_t all_digits)
{
	if (reader->position.delimiter == ',' && strchr(csv_row_cell(&reader->row, column), ','))
		return all_digits;
	enum mark *mark = &column_at(reader, column)->mark;
	if (*mark == MARK_UNKNOWN && !reader->error)
		*mark = infer_mark(reader, column);
	if (*mark == MARK_UNKNOWN)
		return fail_number(reader, column,
				   "may have decimals or thousands; save it as plain digits");
	return *mark == MARK_GROUPS ? all_digits : all_digits / 1000;
}

uint64_t csv_reader_number(struct csv_reader *reader, int column)
{
	const char *text = csv_row_cell(&reader->row, column);
	uint64_t value = 0;
	size_t digits = 0;
	for (; digits < 18 && g_ascii_isdigit(text[digits]); digits++)
		value = value * 10 + (uint64_t)(text[digits] - '0');
	if (!text[digits])
		return value;

	switch (csv_number_parse_whole(text, &value)) {
	case CSV_NUMBER_AMBIGUOUS:
		return settle(reader, column, value);
	case CSV_NUMBER_ROUNDED:
		return fail_number(reader, column, "has lost digits; save it as plain digits");
	case CSV_NUMBER_BAD:
		return fail_number(reader, column, "is not a whole number of 0 or more");
	default:
		return value;
	}
}

double csv_reader_decimal(struct csv_reader *reader, int column)
{
	const char *text = csv_row_cell(&reader->row, column);
	double value = 0;
	if (*text && !csv_number_parse_decimal(text, &value))
		return (double)fail_number(reader, column, "is not a number of 0 or more");
	return value;
}
