#include "census/growth.h"

#include "base/clock.h"
#include "tests/support/testing.h"

enum {
	OBJECT = 64,
	KIB = 1 << 10,
	MIB = 1 << 20,
	INTERVAL = 10,
	SAMPLES_PER_HOUR = 3600 / INTERVAL
};

typedef double curve(double sample, GRand *random);

struct verdicts {
	unsigned first, last, count; /* of the samples after which the key was a suspect */
	bool is_suspect;             /* after the last */
	struct trend suspect;
};

static struct verdicts watch(curve *bytes_at, unsigned samples, unsigned seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	OWNED(growth) growth = growth_create(8 * KIB);
	struct verdicts verdicts = {0};
	for (unsigned sample = 0; sample < samples; sample++) {
		uint64_t total = (uint64_t)bytes_at(sample, random);
		OWNED(census) census = census_create();
		if (total)
			census_add(census,
				   &(struct census_row){"key", total, .count = total / OBJECT});
		growth_add(growth, census, sample * NS_PER_SECOND * INTERVAL);
		g_autoptr(GArray) suspects = growth_find_trends(growth);
		assert_int_equal(!suspects, sample + 1 < GROWTH_MIN_SAMPLES);
		verdicts.is_suspect = suspects && suspects->len;
		if (verdicts.is_suspect) {
			verdicts.first = verdicts.count++ ? verdicts.first : sample;
			verdicts.last = sample;
			verdicts.suspect = g_array_index(suspects, struct trend, 0);
		}
	}
	return verdicts;
}

#define CURVE(name) static double name(double sample G_GNUC_UNUSED, GRand *random G_GNUC_UNUSED)

static double tooth(double sample, unsigned period)
{
	return (double)((unsigned)sample % period) / period;
}

CURVE(leak)
{
	return sample * 64 * KIB;
}

CURVE(slow_leak_after_start_up)
{
	return sample ? 900.0 * MIB + sample * KIB : 0;
}

CURVE(late_leak)
{
	return 5 * MIB + MAX(sample - 700, 0) * 64 * KIB;
}

CURVE(leak_under_churn)
{
	return sample * 64 * KIB + MIB * (tooth(sample, 7) + g_rand_double(random));
}

CURVE(leak_in_batches)
{
	return (sample - 5 * tooth(sample, 5)) * 64 * KIB;
}

CURVE(short_sawtooth)
{
	return MIB + 8 * MIB * tooth(sample, 9);
}

CURVE(long_sawtooth)
{
	return MIB + 8 * MIB * tooth(sample, 100);
}

CURVE(filled_cache)
{
	return MIN(sample, 50) * MIB;
}

CURVE(slowly_filled_cache)
{
	double empty = 1;
	for (unsigned i = 0; i < (unsigned)sample; i++)
		empty *= 0.95;
	return (1 - empty) * 64 * MIB;
}

CURVE(one_step)
{
	return sample < 40 ? MIB : 50 * MIB;
}

CURVE(churn)
{
	return MIB + MIB * g_rand_double(random);
}

static void assert_rate(struct verdicts verdicts, double bytes_per_sample)
{
	assert_true(verdicts.is_suspect);
	double rate = bytes_per_sample * SAMPLES_PER_HOUR;
	assert_in_range(verdicts.suspect.bytes_per_hour, rate * 0.9, rate * 1.1);
	assert_in_range(verdicts.suspect.objects_per_hour, rate / OBJECT * 0.9,
			rate / OBJECT * 1.1);
}

TEST(a_leak_is_a_suspect_from_its_fifth_sample_on)
{
	struct verdicts verdicts = watch(leak, 3000, 0);
	assert_int_equal(verdicts.first, GROWTH_MIN_SAMPLES - 1);
	assert_int_equal(verdicts.count, 3000 - verdicts.first);
	assert_int_equal(verdicts.suspect.growth, 2999 * 64 * KIB);
	assert_rate(verdicts, 64 * KIB);
}

TEST(start_up_neither_hides_a_slow_leak_nor_adds_to_its_rate)
{
	assert_rate(watch(slow_leak_after_start_up, 30, 0), KIB);
}

TEST(a_leak_that_begins_late_is_dated)
{
	struct verdicts verdicts = watch(late_leak, 1000, 0);
	assert_rate(verdicts, 64 * KIB);
	assert_in_range(verdicts.suspect.since_ns / NS_PER_SECOND / INTERVAL, 680, 720);
}

TEST(churn_and_batches_do_not_hide_a_leak)
{
	for (unsigned seed = 0; seed < 20; seed++)
		assert_rate(watch(leak_under_churn, 200, seed), 64 * KIB);
	assert_rate(watch(leak_in_batches, 99, 0), 64 * KIB);
}

TEST(a_sawtooth_is_no_suspect_once_it_has_fallen)
{
	assert_in_range(watch(short_sawtooth, 3000, 0).last, 0, 9);
	assert_in_range(watch(long_sawtooth, 3000, 0).last, 0, 101);
}

TEST(a_cache_is_no_suspect_once_it_has_levelled_off)
{
	assert_in_range(watch(filled_cache, 1000, 0).last, 0, 62);
	assert_in_range(watch(slowly_filled_cache, 1000, 0).last, 0, 60);
	assert_int_equal(watch(one_step, 1000, 0).count, 0);
}

TEST(chance_seldom_makes_a_suspect_and_never_for_long)
{
	unsigned fooled = 0;
	for (unsigned seed = 0; seed < 300; seed++) {
		struct verdicts verdicts = watch(churn, 100, seed);
		fooled += verdicts.count > 0;
		assert_in_range(verdicts.last, 0, 15);
	}
	assert_in_range(fooled, 0, 6);
}

CURVE(leak_with_a_burst)
{
	return sample * 16 * KIB + (sample >= 36 && sample < 40 ? 20 * MIB : 0);
}

CURVE(leak_under_a_larger_sawtooth)
{
	return sample * 16 * KIB + 20 * MIB * tooth(sample, 9);
}

CURVE(leak_under_larger_noise)
{
	return sample * 16 * KIB + 10 * MIB * g_rand_double(random);
}

TEST(a_floor_that_keeps_rising_shows_under_larger_bursts_teeth_and_noise)
{
	assert_rate(watch(leak_with_a_burst, 120, 0), 16 * KIB);
	assert_rate(watch(leak_under_a_larger_sawtooth, 120, 0), 16 * KIB);
	for (unsigned seed = 0; seed < 20; seed++)
		assert_true(watch(leak_under_larger_noise, 400, seed).is_suspect);
}

TEST(a_rate_and_its_growth_agree)
{
	struct trend trend = watch(leak_with_a_burst, 120, 0).suspect;
	double hours = (119.0 * INTERVAL - (double)trend.since_ns / NS_PER_SECOND) / 3600;
	assert_in_range(trend.growth, trend.bytes_per_hour * hours - 1,
			trend.bytes_per_hour * hours + 1);
}
