#include <string.h>

#include "census/difference.h"
#include "report/csv/csv_reader.h"
#include "report/folder/census_file.h"
#include "tests/support/fuzz.h"

static void seed(GPtrArray *seeds)
{
	static const char *const texts[] = {
		"key,total,count,max\n\"map<a, \"\"b\"\">\",1234567,2000,64\n'=café,48,1,48\n",
		"\ufeffTitle;;\r\n;;\r\nCount;KEY;Total\r\n2.000;a;1.234.567,00\r\n1;b;4,8E+01\r\n",
		"key, total, count, max, avg\nghc-prim:GHC.Types::[THUNK]:72:3:24:24.0\n",
		"key; total; count; max; avg\nARR_WORDS; 16; 1; 16; 16.0\n",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		fuzz_add_seed(seeds, texts[i], strlen(texts[i]));
	size_t size;
	g_autofree char *wide = g_convert(texts[0], -1, "UTF-16", "UTF-8", NULL, &size, NULL);
	fuzz_add_seed(seeds, wide, size);
}

static void read_as_appended(GBytes *input)
{
	OWNED(csv_reader)
	reader = csv_reader_create("input", input, (const char *const[]){"key", NULL}, CSV_APPENDED,
				   NULL);
	while (reader && csv_reader_next(reader)) {
		assert_true(g_utf8_validate(csv_reader_text(reader, 0), -1, NULL));
		assert_true(csv_reader_decimal(reader, csv_reader_column(reader, "total")) >= 0);
	}
}

static void feed(const uint8_t *bytes, size_t size)
{
	g_autoptr(GBytes) input = g_bytes_new(bytes, size);
	read_as_appended(input);
	g_autoptr(GError) error = NULL;
	OWNED(census) census = census_file_parse("input", input, &error);
	assert_true(!census != !error);
	if (!census)
		return;

	GString *text = g_string_new(NULL);
	census_file_append_csv(text, census, 0);
	g_autoptr(GBytes) output = g_string_free_to_bytes(text);
	OWNED(census) again = census_file_parse("output", output, &error);
	assert_no_error(error);
	OWNED(difference) difference = difference_create(census, again);
	assert_int_equal(difference->rows->len, 0);
}

FUZZ_TEST(any_file_is_refused_or_survives_being_written_again, .seed = seed, .feed = feed,
	  .rounds = 3000)
