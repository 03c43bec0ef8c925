#include "base/clock.h"
#include "run/schedule.h"
#include "tests/support/testing.h"

TEST(the_schedule_neither_drifts_nor_catches_up)
{
	struct schedule schedule = {.interval_ns = 1000};
	schedule_start_sample(&schedule, 3);
	assert_int_equal(schedule.sample_due, 1000);
	schedule_start_sample(&schedule, 1004);
	assert_int_equal(schedule.sample_due, 2000);
	schedule_start_sample(&schedule, 5500);
	assert_int_equal(schedule.sample_due, 6500);
}

TEST(retries_back_off_to_a_limit)
{
	struct schedule schedule = {0};
	static const unsigned delays_ms[] = {100, 200, 400, 500, 500};
	for (size_t i = 0; i < G_N_ELEMENTS(delays_ms); i++) {
		schedule_back_off(&schedule, 7, 500 * NS_PER_MS);
		assert_int_equal(schedule.retry_due, 7 + delays_ms[i] * NS_PER_MS);
	}
}
