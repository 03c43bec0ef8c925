#include <string.h>

#include "report/text/census_table.h"
#include "report/text/text.h"
#include "tests/support/testing.h"

TEST(figures_are_short_and_round_properly)
{
	assert_string_equal(text_size(1023).text, "1023 B");
	assert_string_equal(text_size(1536).text, "1.50 KiB");
	assert_string_equal(text_size((1 << 20) - 1).text, "1.00 MiB");
	assert_string_equal(text_size(UINT64_MAX).text, "16.0 EiB");
	assert_string_equal(text_size_change(INT64_MIN).text, "-8.00 EiB");
	assert_string_equal(text_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
	assert_string_equal(text_count_change(100).text, "+100");
	assert_string_equal(text_duration(840000).text, "0.8 ms");
	assert_string_equal(text_duration(125 * NS_PER_SECOND).text, "2m 05s");
	assert_string_equal(text_time(86400250 * NS_PER_MS).text, "1970-01-02T00:00:00.250Z");
}

TEST(hostile_text_cannot_act_on_a_terminal)
{
	g_autoptr(GString) out = g_string_new(NULL);
	text_append_printable(out, "\033[2J\n\xff\xc2\x9b\xe2\x80\xae é");
	assert_string_equal(out->str, "\\x1b[2J\\x0a\\xff\\u009b\\u202e é");
}

TEST(fitting_counts_columns_and_keeps_both_ends)
{
	g_autoptr(GString) out = g_string_new(NULL);
	assert_int_equal(text_append_fitted(out, "std::map<long, shop::Order> node", 15), 15);
	assert_string_equal(out->str, "std::map...node");
	for (unsigned width = 0; width < 14; width++)
		assert_in_range(text_append_fitted(out, "注文注文注文", width),
				MIN(width, 12U) - (width > 0), width);
}

TEST(a_table_fits_its_terminal)
{
	OWNED(census) census = census_create();
	g_autofree char *key = g_strnfill(100000, 'k');
	census_add(census, &(struct census_row){key, 1ULL << 40, 1ULL << 30, 4096, 1 << 30, 77,
						.items = 5});
	for (unsigned width = 30; width < 140; width++) {
		g_autoptr(GString) out = g_string_new(NULL);
		census_table_append(out, &(struct terminal){.width = width}, census, NULL, 0);
		const char *row = strchr(out->str, '\n') + 1;
		assert_int_equal(strlen(row), width + 1);
		assert_contains(row, "1.00 TiB");
	}
}
