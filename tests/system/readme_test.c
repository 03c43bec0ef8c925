/* The README's table of what is read, against the readers' own sources. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/testing.h"

enum {
	COLUMN_HEAP = 1,
	COLUMN_VERSIONS,
	COLUMN_FORMS,
	COLUMN_TESTS,
	CELL_COUNT = COLUMN_TESTS + 2, /* with nothing before the first bar and after the last */
};

/* Each is a list of cells. */
static GPtrArray *read_rows(void)
{
	const char *section =
		strstr(testing_read_file(testing_source("README.md")), "## What it reads");
	assert_non_null(section);
	GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
	g_auto(GStrv) lines = g_strsplit(section, "\n", 0);
	for (char **line = lines + 1; *line && **line != '#'; line++) {
		if (!g_str_has_prefix(*line, "| ["))
			continue;
		char **cells = g_strsplit(*line, "|", 0);
		g_ptr_array_add(rows, cells);
		assert_int_equal(g_strv_length(cells), CELL_COUNT);
	}
	return testing_defer((GDestroyNotify)g_ptr_array_unref, rows);
}

static char **find_row(const GPtrArray *rows, const char *folder)
{
	for (guint i = 0; i < rows->len; i++) {
		char **cells = rows->pdata[i];
		g_autofree char *heap = g_ascii_strdown(cells[COLUMN_HEAP], -1);
		if (strstr(heap, testing_format("%s]", folder)))
			return cells;
	}
	testing_fail("daemon/heap/%s needs a row in the README, under \"What it reads\"", folder);
}

static bool is_said_in(const char *path, const char *text)
{
	g_autoptr(GDir) files = g_dir_open(path, 0, NULL);
	for (const char *name; (name = g_dir_read_name(files));)
		if ((g_str_has_suffix(name, ".c") || g_str_has_suffix(name, ".h")) &&
		    strstr(testing_read_file(testing_format("%s/%s", path, name)), text))
			return true;
	return false;
}

static void assert_row_is_true(char **cells, const char *path)
{
	g_auto(GStrv) ranges = g_strsplit(cells[COLUMN_VERSIONS], ",", 0);
	for (char **range = ranges; *range; range++)
		if (!is_said_in(path, g_strstrip(*range)))
			testing_fail("the README says \"%s\", and nothing in %s does", *range,
				     path);
	char name[32];
	assert_int_equal(sscanf(cells[COLUMN_TESTS], " `./dev matrix %31[a-z]`", name), 1);
	assert_true(g_file_test(testing_source(testing_format("tests/matrix/%s.sh", name)),
				G_FILE_TEST_EXISTS));
}

TEST(each_reader_has_a_row_with_the_versions_that_it_states)
{
	const GPtrArray *rows = read_rows();
	unsigned readers = 0;
	g_autoptr(GDir) folders = g_dir_open(testing_source("daemon/heap"), 0, NULL);
	for (const char *name; (name = g_dir_read_name(folders));) {
		const char *path = testing_source(testing_format("daemon/heap/%s", name));
		if (name[0] == '.' || !g_file_test(path, G_FILE_TEST_IS_DIR))
			continue;
		assert_row_is_true(find_row(rows, name), path);
		readers++;
	}
	assert_int_equal(rows->len, readers);
}
