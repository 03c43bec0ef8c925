#include "base/quantity.h"
#include "tests/support/testing.h"

static int64_t parsed(bool (*parse)(const char *, uint64_t *), const char *text)
{
	uint64_t value;
	return parse(text, &value) ? (int64_t)value : -1;
}

TEST(times_and_sizes_are_read_as_users_write_them)
{
	assert_int_equal(parsed(quantity_parse_time, "10"), 10000000000);
	assert_int_equal(parsed(quantity_parse_time, "0.5"), 500000000);
	assert_int_equal(parsed(quantity_parse_time, "500ms"), 500000000);
	assert_int_equal(parsed(quantity_parse_time, "2m"), 120000000000);
	assert_int_equal(parsed(quantity_parse_time, "1h"), 3600000000000);
	assert_int_equal(parsed(quantity_parse_size, "4096"), 4096);
	assert_int_equal(parsed(quantity_parse_size, "64k"), 65536);
	assert_int_equal(parsed(quantity_parse_size, "1.5M"), 1572864);
	assert_int_equal(parsed(quantity_parse_size, "2GiB"), 2147483648);
	static const char *const bad[] = {"",  "-1",   "1e3", "1,5",   "1.2.3",
					  ".", "0x10", "nan", "1 day", "99999999999999999999"};
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		assert_int_equal(parsed(quantity_parse_time, bad[i]), -1);
		assert_int_equal(parsed(quantity_parse_size, bad[i]), -1);
		assert_int_equal(parsed(quantity_parse_count, bad[i]), -1);
	}
}
