#include "tests/support/table.h"

#include <stdio.h>
#include <string.h>

static void table_destroy(void *data)
{
	struct table *table = data;
	if (table->header)
		g_ptr_array_unref(table->header);
	g_ptr_array_unref(table->rows);
	g_free(table);
}

static char *parse_cell(const char **at)
{
	if (**at != '"') {
		size_t length = strcspn(*at, ",\r\n\"");
		*at += length;
		return g_strndup(*at - length, length);
	}
	GString *cell = g_string_new(NULL);
	for (++*at; **at != '"' || *++*at == '"'; ++*at) {
		if (!**at)
			testing_fail("a quoted cell does not end: %s", cell->str);
		g_string_append_c(cell, **at);
	}
	return g_string_free(cell, FALSE);
}

static GPtrArray *parse_row(const char **at)
{
	GPtrArray *row = g_ptr_array_new_with_free_func(g_free);
	for (;; ++*at) {
		g_ptr_array_add(row, parse_cell(at));
		if (**at != ',')
			break;
	}
	*at += **at == '\r';
	if (**at != '\n')
		testing_fail("a row does not end where it should: %.60s", *at);
	++*at;
	return row;
}

const struct table *table_parse(const char *text)
{
	struct table *table = testing_defer(table_destroy, g_new0(struct table, 1));
	table->rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	assert_true(g_utf8_validate(text, -1, NULL));
	table->header = parse_row(&text);
	while (*text) {
		GPtrArray *row = parse_row(&text);
		g_ptr_array_add(table->rows, row);
		assert_int_equal(row->len, table->header->len);
	}
	return table;
}

const struct table *table_read(const char *path)
{
	return table_parse(testing_read_file(path));
}

const char *table_cell(const struct table *table, size_t row, const char *column)
{
	guint index;
	if (!g_ptr_array_find_with_equal_func(table->header, column, g_str_equal, &index))
		testing_fail("there is no column %s", column);
	if (row >= table->rows->len)
		testing_fail("there is no row %zu, only %u rows", row, table->rows->len);
	return ((GPtrArray *)table->rows->pdata[row])->pdata[index];
}

uint64_t table_number(const struct table *table, size_t row, const char *column)
{
	guint64 number;
	const char *cell = table_cell(table, row, column);
	if (!g_ascii_string_to_unsigned(cell, 10, 0, G_MAXUINT64, &number, NULL))
		testing_fail("%s is \"%s\", which is no number", column, cell);
	return number;
}

int table_find(const struct table *table, const char *column, const char *text)
{
	for (guint row = 0; row < table->rows->len; row++)
		if (strcmp(table_cell(table, row, column), text) == 0)
			return (int)row;
	return -1;
}

uint64_t table_value(const struct table *table, const char *key, const char *column)
{
	int found = table_find(table, "key", key);
	if (found >= 0)
		return table_number(table, found, column);
	for (guint row = 0; row < MIN(table->rows->len, 30); row++)
		fprintf(stderr, "%10s  %s\n", table_cell(table, row, "count"),
			table_cell(table, row, "key"));
	testing_fail("there is no key %s", key);
}

uint64_t table_sum(const struct table *table, const char *column)
{
	uint64_t sum = 0;
	for (guint row = 0; row < table->rows->len; row++)
		sum += table_number(table, row, column);
	return sum;
}
