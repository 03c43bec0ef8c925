/* `census --duplicates`, against the copies that the programs plant. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/shown.h"
#include "tests/support/table.h"

#define CONTENT_TYPE "\"application/json; charset=utf-8\""

#define find_duplicates(source, ...)                                                               \
	table_parse(process_expect(heapcensus("census", source, "--duplicates", "--format=csv",    \
					      "--max-pause=20", ##__VA_ARGS__),                    \
				   0)                                                              \
			    ->out->str)

static const char *start_copies(void)
{
	return process_start_target("copies", ARGS(NULL), NULL)->pid_text;
}

static void assert_copies(const struct table *table, const char *preview, uint64_t copies,
			  uint64_t size)
{
	int row = table_find(table, "preview", preview);
	if (row < 0)
		testing_fail("no row has %s; the first has %s", preview,
			     table->rows->len ? table_cell(table, 0, "preview") : "nothing");
	assert_int_equal(table_number(table, row, "copies"), copies);
	assert_int_equal(table_number(table, row, "wasted"), (copies - 1) * size);
}

/* The sizes are those that glibc rounds to. */
TEST(equal_strings_and_buffers_of_c_are_counted_and_no_others)
{
	const struct table *table = find_duplicates(start_copies());
	assert_copies(table, CONTENT_TYPE, 5000, 40);
	assert_copies(table, "81 81 81 81 81 81 81 81 81 81 81 81 81 81 81 81 81 81 81 81 ...", 200,
		      1000);
	assert_copies(table, "\"=cmd|\\x1b[2J, \\\"quoted\\\"\\nand a second line\"", 300, 40);
	assert_copies(table, "\"GET\"", 300, 24);
	assert_int_equal(table->rows->len, 4);
	assert_int_equal(table->header->len, 4);
	assert_string_equal(table_cell(table, 0, "key"), "char[n]");
	assert_string_equal(table_cell(table, 0, "preview"), CONTENT_TYPE);
}

/* By sys.getsizeof(), rounded up as Python's allocator does. */
static uint64_t read_size(struct process *python, const char *name)
{
	return (strtoull(process_await_line(python, name), NULL, 10) + 15) / 16 * 16;
}

TEST(equal_strings_and_bytes_of_python_are_counted)
{
	testing_need_program("/usr/bin/python3");
	struct process *python = process_start(
		ARGS("/usr/bin/python3", "-B", testing_source("tests/targets/contents.py"), "name"),
		NULL);
	uint64_t text = read_size(python, "text "), wide = read_size(python, "wide "),
		 bytes = read_size(python, "bytes ");
	process_await_line(python, "ready");
	const struct table *table = find_duplicates(python->pid_text, "--from", "__main__.copies");
	assert_copies(table, "\"application/json\"", 5000, text);
	assert_copies(table, "\"цена товара\"", 700, wide);
	assert_copies(table, "\"GET /index.html HTTP/1.1\"", 3000, bytes);
	assert_int_equal(table->rows->len, 3);
}

TEST(the_usual_filters_choose_what_is_compared)
{
	const char *target = start_copies();
	const struct table *table = find_duplicates(target, "--from", "replies");
	assert_copies(table, CONTENT_TYPE, 1000, 40);
	assert_int_equal(table->rows->len, 1);
	assert_int_equal(find_duplicates(target, "--match", "^char")->rows->len, 3);
	assert_int_equal(find_duplicates(target, "--exclude", "^char")->rows->len, 1);
	assert_int_equal(find_duplicates(target, "--unreachable")->rows->len, 0);
	assert_int_equal(find_duplicates(target, "--top", "2")->rows->len, 2);
	assert_refused(heapcensus("census", target, "--duplicates", "--by", "root"), 2,
		       "drop --by");
	assert_refused(heapcensus("census", target, "--duplicates", "--tree"), 2, "of one heap");
}

TEST(each_row_has_the_paths_that_hold_its_copies)
{
	const char *target = start_copies();
	const json_t *all = shown_parse(
		heapcensus("census", target, "--duplicates", "--format=json", "--max-pause=20"));
	assert_int_equal(json_integer_value(json_object_get(all, "wasted")),
			 4999 * 40 + 199 * 1000 + 299 * (40 + 24));
	const json_t *row = json_array_get(json_object_get(all, "rows"), 0);
	const json_t *paths = json_object_get(row, "paths");
	assert_int_equal(json_array_size(paths), 2);
	assert_true(g_str_has_prefix(shown_text(json_array_get(paths, 0), "text"), "requests → "));
	assert_int_equal(json_integer_value(json_object_get(json_array_get(paths, 0), "count")),
			 4000);
	assert_string_equal(shown_text(shown_object(target, shown_text(row, "address")), "text"),
			    CONTENT_TYPE);

	struct process *table = heapcensus("census", target, "--duplicates", "--max-pause=20");
	assert_contains(process_expect(table, 0)->out->str, "1,000 of them:\n    replies → ");
	assert_null(strchr(table->out->str, '\033'));
}

TEST(many_batches_give_the_same_rows_on_any_number_of_workers)
{
	const char *snapshot = testing_scratch("snapshot");
	struct process *target = process_start_target("copies", ARGS("300000", "50000"), NULL);
	process_expect(heapcensus("snapshot", target->pid_text, "-o", snapshot, "--max-pause=20"),
		       0);
	const struct table *all = find_duplicates(snapshot, "-j", "1");
	const struct table *top = find_duplicates(snapshot, "-j", "4", "--top", "700");
	assert_int_equal(all->rows->len, 50000);
	assert_int_equal(top->rows->len, 700);
	for (size_t i = 0; i < all->rows->len; i++)
		assert_int_equal(table_number(all, i, "copies"), 3);
	for (size_t i = 0; i < top->rows->len; i++)
		assert_string_equal(table_cell(top, i, "preview"), table_cell(all, i, "preview"));
}
