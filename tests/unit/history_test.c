#include "census/history.h"
#include "tests/support/testing.h"

/* Key i has 10000 - i bytes, and `growth` times i more from key 300 on. */
static struct census *make_census(unsigned growth)
{
	struct census *census = census_create();
	for (unsigned i = 0; i < 1000; i++)
		census_add(census, &(struct census_row){
					   testing_format("key %u", i), .count = 1,
					   .total = (i < 300 ? 90000 : 10000 + growth * i) - i});
	census_sort(census);
	return census;
}

TEST(rows_are_the_largest_and_the_growers_and_add_up)
{
	OWNED(history) history = history_create(200);
	history_add(history, make_census(0));
	assert_int_equal(history_rows(history)->rows->len, 200 + 1);

	history_add(history, make_census(1));
	history_add(history, make_census(3));
	const struct census *rows = history_rows(history);
	assert_int_equal(rows->rows->len, 200 + 50 + 1);
	assert_string_equal(census_row(rows, 199)->key, "key 199");
	assert_string_equal(census_row(rows, 200)->key, "key 999");
	assert_string_equal(census_row(rows, 249)->key, "key 950");
	assert_string_equal(census_row(rows, 250)->key, "(other)");
	assert_int_equal(census_sum(rows).total, census_sum(history_latest(history)).total);
	assert_int_equal(census_sum(rows).count, 1000);
	assert_int_equal(history_change_since_first(history, census_row(rows, 200)), 3 * 999);
	assert_int_equal(history_change_since_previous(history, census_row(rows, 200)), 2 * 999);
}

TEST(top_0_keeps_every_key)
{
	OWNED(history) history = history_create(0);
	history_add(history, make_census(0));
	assert_int_equal(history_rows(history)->rows->len, 1000);
}
