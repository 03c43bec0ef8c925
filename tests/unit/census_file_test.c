#include <string.h>

#include "report/csv/csv_reader.h"
#include "report/folder/census_file.h"
#include "report/folder/ghc_debug.h"
#include "tests/support/table.h"

static struct census *parse_bytes(const char *text, size_t size, GError **error)
{
	g_autoptr(GBytes) bytes = g_bytes_new(text, size);
	struct census *census = census_file_parse("in.csv", bytes, error);
	return census ? testing_defer((GDestroyNotify)census_destroy, census) : NULL;
}

static const char *summary_of(const char *text, size_t size)
{
	g_autoptr(GError) error = NULL;
	const struct census *census = parse_bytes(text, size, &error);
	const char *summary = "";
	for (size_t i = 0; census && i < census->rows->len; i++) {
		const struct census_row *row = census_row(census, i);
		summary =
			testing_format("%s[%s %lu %lu]", summary, row->key, row->total, row->count);
	}
	return census ? summary : testing_format("%s", error->message);
}

static const char *summary(const char *text)
{
	return summary_of(text, strlen(text));
}

#define PLAIN "key,total,count\n\"map<a, b>\",1234567,2000\ncafé,48,1\n"
#define EXPECTED "[map<a, b> 1234567 2000][café 48 1]"

TEST(a_spreadsheets_forms_give_the_same_census)
{
	static const char *const forms[] = {
		PLAIN,
		("\ufeff" PLAIN),
		"key;total;count\r\nmap<a, b>;1234567;2000\r\ncafé;48;1\r\n",
		"key\ttotal\tcount\rmap<a, b>\t1234567\t2000\rcafé\t48\t1",
		"sep=;\nCensus of the shop;;\n;;\n Count ;KEY;Total;\n\n1;café;48;\n2000;map<a, b>;1234567;\n",
		"key,total,count\n\"map<a, b>\",\"1,234,567\",\"2,000\"\ncafé,48,1\n",
		"key;total;count\nmap<a, b>;1.234.567;2.000\ncafé;48;1\n",
		"key;total;count\nmap<a, b>;1\u202f234\u202f567;2'000\ncafé;48;1\n",
		"key;total;count\nmap<a, b>;1.234.567,00;2.000,00\ncafé;48,00;1,00\n",
		"key,total,count\n\"map<a, b>\",1234567.000,2000.000\ncafé,48.000,1.000\n",
		"key,total,count\n\"map<a, b>\",1.234567E+06,2000\ncafé,48,1\n",
		"key,total,count\n\"map<a, b>\",1234567,2000\ncaf\xe9,48,1\n",
		(PLAIN "Total,1234615,2001\n"),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
		assert_string_equal(summary(forms[i]), EXPECTED);
}

TEST(a_key_is_not_mistaken_for_a_sum_or_for_padding)
{
	assert_string_equal(summary("key,total,count\na,8,1\nsum,8,1\n"), "[a 8 1][sum 8 1]");
	OWNED(census) census = census_create();
	census_add(census, &(struct census_row){"a\u00a0", .total = 8, .count = 1});
	g_autoptr(GString) text = g_string_new(NULL);
	census_file_append_csv(text, census, 0);
	assert_string_equal(summary(text->str), "[a\u00a0 8 1]");
}

TEST(utf16_is_read_in_both_byte_orders_with_or_without_a_mark)
{
	for (int form = 0; form < 4; form++) {
		size_t size;
		g_autofree char *text =
			g_convert(form & 1 ? "\ufeff" PLAIN : PLAIN, -1,
				  form & 2 ? "UTF-16BE" : "UTF-16LE", "UTF-8", NULL, &size, NULL);
		assert_string_equal(summary_of(text, size), EXPECTED);
	}
}

TEST(what_is_ambiguous_or_damaged_is_refused_with_its_cause)
{
	static const char *const cases[][2] = {
		{"", "in.csv is empty"},
		{"key,bytes,count\na,1,1\n", "no column \"total\""},
		{"key,total,Total,count\na,1,2,1\n", "two columns \"total\""},
		{"key;total;count\na;12.000;1\n",
		 "line 2: \"12.000\" in the column total may have"},
		{"key,total,count\na,1.23457E+11,1\n", "has lost digits"},
		{"key,total,count\na,-5,1\n", "not a whole number"},
		{"key,total,count\na,1.5,1\n", "not a whole number"},
		{"key,total,count\na,,1\n", "lacks its key, total or count"},
		{"key,total,count\na,1,1\nb,1", "line 3: the row has only 2 of its 3 cells"},
		{"key,total,count\n\"a,1,1\n", "never ends"},
		{"key,total,count\nmap<a, b>,1,1\n", "more cells than the header"},
		{"sample,seconds,key,total,count\n1,0.000,a,1,1\n", "is a history"},
		{"key,total,count\na,9223372036854775807,1\nb,9,1\n", "is damaged"},
		{"key,total,count,unreachable_total\na,1,1,9223372036854775807\nb,9,1,9\n",
		 "is damaged"},
		{"key, total, count, max, avg\na:1:1:1:1.0\nb:1:1", "line 3"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_contains(summary(cases[i][0]), cases[i][1]);
	assert_contains(summary_of("PK\3\4\0\0", 6), "save the sheet as CSV");
}

TEST(ghc_debug_keys_keep_their_separators)
{
	const char *expected = "[ghc-prim:GHC.Types::[a:B:C,THUNK] 72 3][ARR_WORDS 16 1]";
	assert_string_equal(summary("key, total, count, max, avg\n"
				    "ghc-prim:GHC.Types::[a:B:C,THUNK]:72:3:24:24.0\n"
				    "ARR_WORDS:16:1:16:1.6e1\n"),
			    expected);
	assert_string_equal(summary("key; total; count; max; avg\r\n"
				    "ghc-prim:GHC.Types::[a:B:C,THUNK]; 72; 3; 24; 24.0\r\n"
				    "ARR_WORDS; 16; 1; 16; 16.0\r\n"),
			    expected);
}

TEST(ghc_debug_layout_is_written_as_that_tool_does)
{
	OWNED(census) census = census_create();
	census_add(census, &(struct census_row){"a:B:C", .total = 100, .count = 3, .max = 40});
	census_add(census, &(struct census_row){"two\nlines", .total = 48, .count = 2, .max = 24});
	g_autoptr(GString) text = g_string_new(NULL);
	ghc_debug_append(text, census, 0);
	assert_string_equal(text->str, "key, total, count, max, avg\n"
				       "a:B:C:100:3:40:33.333333333333336\n"
				       "two\\x0alines:48:2:24:24.0\n");
}

TEST(any_key_survives_writing_and_reading_and_is_no_formula)
{
	static const char alphabet[] = "=+-@'\" ,;|\t\r\nab";
	g_autoptr(GRand) random = g_rand_new_with_seed(7);
	OWNED(census) census = census_create();
	for (uint64_t total = 2000; total > 0; total--) {
		char key[8] = {0};
		for (int i = g_rand_int_range(random, 1, sizeof(key)); i-- > 0;)
			key[i] = alphabet[g_rand_int_range(random, 0, sizeof(alphabet) - 1)];
		census_add(census, &(struct census_row){key, .total = total, .count = 1});
	}
	g_autoptr(GString) text = g_string_new(NULL);
	census_file_append_csv(text, census, 0);

	const struct table *strict = table_parse(text->str);
	const struct census *again = parse_bytes(text->str, text->len, NULL);
	assert_int_equal(again->rows->len, 2000);
	for (size_t i = 0; i < 2000; i++) {
		assert_null(strchr("=+-@\t\r", *table_cell(strict, i, "key")));
		assert_string_equal(census_row(again, i)->key, census_row(census, i)->key);
	}
}

TEST(an_appended_file_that_is_cut_anywhere_gives_only_whole_rows)
{
	static const char text[] = "label,rss\n\"é,\n\",1000\nb,2000\n";
	for (size_t size = strlen("label,rss\n"); size <= strlen(text); size++) {
		g_autoptr(GBytes) bytes = g_bytes_new(text, size);
		OWNED(csv_reader)
		reader = csv_reader_create("in.csv", bytes, (const char *const[]){"rss", NULL},
					   CSV_APPENDED, NULL);
		uint64_t sum = 0;
		while (csv_reader_next(reader))
			sum += csv_reader_number(reader, 1);
		assert_true(csv_reader_finish(reader, NULL));
		assert_int_equal(sum, size == strlen(text)                        ? 3000
				      : size >= strlen(text) - strlen("b,2000\n") ? 1000
										  : 0);
	}
}
