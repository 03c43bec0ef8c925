/* `show` and --duplicates on Python's objects. See tests/support/python.h. */

#include <string.h>

#include "tests/support/python.h"
#include "tests/support/run_folder.h"
#include "tests/support/shown.h"

static struct process *start_values(void)
{
	return python_start(python_under_test(), "values.py", NULL, ARGS("PYTHONIOENCODING=utf-8"));
}

/* Without the address and the key that follow it, if it is in the heap. */
static const char *value_of(const json_t *object, const char *name)
{
	const char *value = shown_value(object, name), *end = g_strrstr(value, " at 0x");
	return end ? testing_format("%.*s", (int)(end - value), value) : value;
}

TEST(values_are_shown_as_repr_writes_them)
{
	struct process *target = start_values();
	process_await_error(target, "own <class '__main__.Pair'>\n");
	const json_t *sample = shown_object(target->pid_text, "__main__.Sample");
	g_auto(GStrv) lines = g_strsplit(g_strchomp(target->err->str), "\n", 0);
	assert_int_equal(g_strv_length(lines), 23);
	for (char **line = lines; *line; line++) {
		char *repr = strchr(*line, ' ');
		*repr++ = 0;
		assert_string_equal(value_of(sample, *line), repr);
	}
	assert_contains(shown_text(sample, "text"),
			"__main__.Sample(slot='in a slot', nothing=None, ");
	assert_string_equal(value_of(sample, "pair"),
			    "__main__.Pair(left=1, right=__main__.Pair(left='a', right=None))");
	assert_string_equal(value_of(sample, "queue"), "collections.deque([198, 199])");
	assert_string_equal(value_of(sample, "opaque"), "<complex object>");
	assert_contains(value_of(sample, "loop"), "[[...]]");
	assert_true(strlen(value_of(sample, "long")) < 2000);
	assert_contains(value_of(sample, "long"), "...");
}

TEST(a_field_leads_to_an_objects_entries_or_locals)
{
	const struct process *target = start_values();
	const json_t *sample = shown_object(target->pid_text, "__main__.Sample");
	const json_t *nested = shown_object(target->pid_text,
					    shown_text(shown_field(sample, "nested"), "address"));
	assert_string_equal(value_of(nested, "['id']"), "[1, (2.5, 'x')]");
	const json_t *running = shown_object(target->pid_text,
					     shown_text(shown_field(sample, "running"), "address"));
	assert_string_equal(shown_text(running, "text"), "<generator count>");
	assert_string_equal(value_of(running, "count(): start"), "35");
	assert_string_equal(value_of(running, "count(): step"), "7");
}

static void assert_copies(const struct table *table, const char *preview, uint64_t copies,
			  uint64_t least_size)
{
	int rows = 0;
	for (size_t i = 0; i < table->rows->len; i++) {
		if (!strstr(table_cell(table, i, "preview"), preview))
			continue;
		rows++;
		assert_int_equal(table_number(table, i, "copies"), copies);
		/* With a header, and as the allocator rounds it. */
		assert_in_range(table_number(table, i, "wasted") / (copies - 1), least_size,
				least_size * 5 / 4 + 128);
	}
	assert_int_equal(rows, 1);
}

TEST(planted_copies_are_counted_exactly)
{
	const struct table *table =
		table_parse(process_expect(heapcensus("census", start_values()->pid_text, PATIENTLY,
						      "--duplicates", "--format", "csv"),
					   0)
				    ->out->str);
	assert_copies(table, "planted ascii", 3000, 13);
	assert_copies(table, "planted asciI", 40, 13);
	assert_copies(table, "planted €", 700, 18);
	assert_copies(table, "planted bytes", 500, 1008);
	assert_copies(table, "planted array", 300, 13);
}
