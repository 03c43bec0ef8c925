#include "census/growth.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

enum {
	PERIODS = 64, /* when they are all in use, pairs of them merge */
	MAX_KEYS = 10000,
	/* Growth must be this many times the largest fall nearby, or it may be one more tooth. */
	ABOVE_FALLS = 3,
	MIN_LOOK_BACK = 16,
	SHORT_STRETCH = 8, /* of fewer periods more is asked, as they often rise by chance */
};

#define NS_PER_HOUR (3600.0 * NS_PER_SECOND)
/* Each part of a steady stretch grows at no less than this share of the whole's rate. */
#define LEAST_PACE 0.25
/* A stretch whose second half grows less than this share of its first is levelling off. */
#define LEAST_SECOND_HALF 0.6

struct period {
	uint64_t floor, peak; /* the least and the greatest total */
	uint64_t count;       /* at the floor */
};

struct series {
	uint64_t last_seen, total, count;
	struct period periods[PERIODS];
};

struct growth {
	GHashTable *by_key;
	uint64_t least_bytes, samples, samples_per_period;
	uint64_t latest_ns;
	unsigned period_count;
	uint64_t starts_ns[PERIODS];
};

struct growth *growth_create(uint64_t least_bytes)
{
	struct growth *growth = g_new0(struct growth, 1);
	growth->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	growth->least_bytes = least_bytes;
	growth->samples_per_period = 1;
	return growth;
}

void growth_destroy(struct growth *growth)
{
	g_hash_table_unref(growth->by_key);
	g_free(growth);
}

static struct period merge(struct period a, struct period b)
{
	struct period merged = a.floor <= b.floor ? a : b;
	merged.peak = MAX(a.peak, b.peak);
	return merged;
}

static void halve_series(void *key G_GNUC_UNUSED, void *series, void *unused G_GNUC_UNUSED)
{
	struct period *periods = ((struct series *)series)->periods;
	for (size_t i = 0; i < PERIODS / 2; i++)
		periods[i] = merge(periods[2 * i], periods[2 * i + 1]);
}

static void begin_period(struct growth *growth, uint64_t elapsed_ns)
{
	if (growth->period_count == PERIODS) {
		g_hash_table_foreach(growth->by_key, halve_series, NULL);
		for (size_t i = 0; i < PERIODS / 2; i++)
			growth->starts_ns[i] = growth->starts_ns[2 * i];
		growth->period_count /= 2;
		growth->samples_per_period *= 2;
	}
	growth->starts_ns[growth->period_count++] = elapsed_ns;
}

/* Returns whether to forget the series: keys that have gone make room for new ones. */
static gboolean extend_series(void *key G_GNUC_UNUSED, void *data, void *context)
{
	struct series *series = data;
	const struct growth *growth = context;
	bool is_gone = series->last_seen != growth->samples;
	if (is_gone)
		series->total = series->count = 0;
	struct period now = {series->total, series->total, series->count};
	struct period *last = &series->periods[growth->period_count - 1];
	*last = growth->samples % growth->samples_per_period ? merge(*last, now) : now;
	return is_gone &&
	       growth->samples - series->last_seen > PERIODS * growth->samples_per_period;
}

void growth_add(struct growth *growth, const struct census *census, uint64_t elapsed_ns)
{
	if (growth->samples % growth->samples_per_period == 0)
		begin_period(growth, elapsed_ns);
	FOR_EACH_IN (const struct census_row, row, census->rows) {
		struct series *series = g_hash_table_lookup(growth->by_key, row->key);
		/* Most keys are too small to matter, and are taken for absent until they are not.
		 */
		if (!series &&
		    row->total >= growth->least_bytes /
					  (g_hash_table_size(growth->by_key) < MAX_KEYS ? 4 : 1))
			g_hash_table_insert(growth->by_key, g_strdup(row->key),
					    series = g_new0(struct series, 1));
		if (series) {
			series->last_seen = growth->samples;
			series->total = row->total;
			series->count = row->count;
		}
	}
	g_hash_table_foreach_remove(growth->by_key, extend_series, growth);
	growth->samples++;
	growth->latest_ns = elapsed_ns;
}

/* For each period, the bytes that were never given back from then on. So it never falls. */
struct envelope {
	double kept[PERIODS];
	unsigned last;
};

static double kept_at(const struct envelope *envelope, double place)
{
	unsigned before = MIN((unsigned)place, envelope->last - 1);
	return envelope->kept[before] +
	       (envelope->kept[before + 1] - envelope->kept[before]) * (place - before);
}

static double rise(const struct envelope *envelope, double from, double to)
{
	return kept_at(envelope, to) - kept_at(envelope, from);
}

static bool is_steady_from(const struct envelope *envelope, unsigned start)
{
	double end = envelope->last, length = end - start, third = length / 3;
	double tail = MAX(2, length / 5), middle = start + length / 2;
	double least =
		(length < SHORT_STRETCH ? 2 : 1) * LEAST_PACE * rise(envelope, start, end) / length;
	return rise(envelope, start, start + 1) > 0 &&
	       rise(envelope, start, start + third) >= least * third &&
	       rise(envelope, start + third, end - third) >= least * third &&
	       rise(envelope, end - third, end) >= least * third &&
	       rise(envelope, end - tail, end) >= least * tail &&
	       rise(envelope, middle, end) >= LEAST_SECOND_HALF * rise(envelope, start, middle);
}

/* What a program frees once it has started says nothing of how it goes on. */
static double largest_fall(const struct series *series, const struct envelope *envelope,
			   unsigned start)
{
	unsigned look_back = MAX(envelope->last - start, MIN_LOOK_BACK);
	double fall = 0;
	for (unsigned i = MAX(start - MIN(start, look_back), envelope->last / 8);
	     i < envelope->last; i++)
		fall = MAX(fall, (double)series->periods[i].peak - envelope->kept[i + 1]);
	return fall;
}

static bool is_convincing(const struct series *series, const struct envelope *envelope,
			  unsigned start, uint64_t least_bytes)
{
	unsigned length = envelope->last - start;
	double growth = rise(envelope, start, envelope->last);
	double least_share = length < SHORT_STRETCH ? 0.05 : length < 2 * SHORT_STRETCH ? 0.005 : 0;
	double above_falls = length < SHORT_STRETCH ? ABOVE_FALLS * ABOVE_FALLS : ABOVE_FALLS;
	bool follows_faster_growth = rise(envelope, start - MIN(start, length), start) > growth;
	return growth >= MAX((double)least_bytes, least_share * envelope->kept[envelope->last]) &&
	       growth >= above_falls * largest_fall(series, envelope, start) &&
	       (!follows_faster_growth || length >= start);
}

/* Some of a series's periods, in order. */
struct points {
	unsigned count;
	unsigned at[PERIODS];
};

static double hours_at(const struct growth *growth, unsigned period)
{
	return (double)growth->starts_ns[period] / NS_PER_HOUR;
}

static unsigned find_lowest(const struct series *series, unsigned from, unsigned to)
{
	unsigned lowest = from;
	for (unsigned i = from; i < to; i++)
		lowest = series->periods[i].floor < series->periods[lowest].floor ? i : lowest;
	return lowest;
}

/* By how many standard errors the least-squares line through the floors rises: Student's t. */
static double certainty_of(const struct growth *growth, const struct series *series,
			   const struct points *points)
{
	double mean_x = 0, mean_y = 0, xx = 0, xy = 0, yy = 0;
	for (unsigned i = 0; i < points->count; i++) {
		mean_x += hours_at(growth, points->at[i]) / points->count;
		mean_y += (double)series->periods[points->at[i]].floor / points->count;
	}
	for (unsigned i = 0; i < points->count; i++) {
		double x = hours_at(growth, points->at[i]) - mean_x,
		       y = (double)series->periods[points->at[i]].floor - mean_y;
		xx += x * x;
		xy += x * y;
		yy += y * y;
	}
	return xy * sqrt(points->count - 2) / sqrt(MAX(xx * yy - xy * xy, DBL_MIN));
}

/*
 * A burst, a sawtooth or noise may be larger than a leak. Then the stretch is cut into windows, and
 * the lowest points of these must lie on a line that rises, and ends above all earlier windows'.
 */
static bool rises_under_noise(const struct growth *growth, const struct series *series,
			      unsigned start, unsigned windows, double least_certainty,
			      struct points *lows)
{
	unsigned length = growth->period_count - start, width = length / windows;
	if (width < 3)
		return false;
	double low[PERIODS], noise = 0;
	for (lows->count = 0; lows->count < windows; lows->count++) {
		unsigned i = lows->count;
		lows->at[i] = find_lowest(series, start + i * length / windows,
					  start + (i + 1) * length / windows);
		low[i] = (double)series->periods[lows->at[i]].floor;
		if (i && low[i] <= low[i - 1])
			return false;
	}
	double rise = low[windows - 1] - low[0];
	for (unsigned i = start; i < lows->at[windows - 1]; i++)
		noise = MAX(
			noise,
			(double)series->periods[i].peak -
				(double)series
					->periods[find_lowest(series, i + 1, growth->period_count)]
					.floor);
	for (unsigned i = 0; i + width <= start; i++)
		if ((double)series->periods[find_lowest(series, i, i + width)].floor >
		    low[0] + rise / 2)
			return false;
	return noise > 0 && rise >= (double)growth->least_bytes &&
	       certainty_of(growth, series, lows) >= least_certainty;
}

/* The points of the longest stretch up to now that rises steadily, if there is one. */
static bool find_stretch(const struct growth *growth, const struct series *series, unsigned *start,
			 struct points *points)
{
	/* Longer teeth need fewer windows. Chance reaches each of these once in some 50,000 tries.
	 */
	static const struct {
		unsigned windows;
		double certainty;
	} tests[] = {{8, 11}, {6, 19}, {5, 38}, {4, 160}};
	struct envelope envelope = {.last = growth->period_count - 1};
	double kept = G_MAXDOUBLE;
	for (unsigned i = growth->period_count; i--;)
		envelope.kept[i] = kept = MIN(kept, (double)series->periods[i].floor);
	if (rise(&envelope, 0, envelope.last) < (double)growth->least_bytes)
		return false;
	unsigned shortest = MAX(GROWTH_MIN_SAMPLES - 1, growth->period_count / 8);
	for (*start = 0; *start + shortest <= envelope.last && !is_steady_from(&envelope, *start);)
		++*start;
	if (*start + shortest <= envelope.last &&
	    is_convincing(series, &envelope, *start, growth->least_bytes)) {
		for (points->count = 0; *start + points->count <= envelope.last; points->count++)
			points->at[points->count] = *start + points->count;
		return true;
	}
	for (unsigned eighths = 0; eighths <= 4; eighths = MAX(2 * eighths, 1))
		for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
			if (rises_under_noise(growth, series,
					      *start = growth->period_count * eighths / 8,
					      tests[i].windows, tests[i].certainty, points))
				return true;
	return false;
}

static int compare_slopes(const void *left, const void *right)
{
	return ORDER(*(const double *)left, *(const double *)right);
}

/*
 * The median of the slopes between points that lie well apart, after Theil and Sen. Unlike a
 * least-squares line, it is not tilted by a burst.
 */
static double slope_of(const struct growth *growth, const struct series *series,
		       const struct points *points, bool in_objects)
{
	double slopes[PERIODS * PERIODS / 2];
	size_t count = 0;
	for (unsigned i = 0; i < points->count; i++)
		for (unsigned k = i + points->count / 3; k < points->count; k++) {
			const struct period *a = &series->periods[points->at[i]],
					    *b = &series->periods[points->at[k]];
			double hours =
				hours_at(growth, points->at[k]) - hours_at(growth, points->at[i]);
			if (hours > 0)
				slopes[count++] =
					(double)(int64_t)(in_objects ? b->count - a->count
								     : b->floor - a->floor) /
					hours;
		}
	qsort(slopes, count, sizeof(*slopes), compare_slopes);
	return count ? slopes[count / 2] : 0;
}

static int compare_trends(const void *left, const void *right)
{
	const struct trend *a = left, *b = right;
	return ORDER(b->bytes_per_hour, a->bytes_per_hour) ?: strcmp(a->key, b->key);
}

GArray *growth_find_trends(const struct growth *growth)
{
	if (growth->samples < GROWTH_MIN_SAMPLES)
		return NULL;
	GArray *trends = ARRAY_OF(struct trend);
	GHashTableIter each;
	g_hash_table_iter_init(&each, growth->by_key);
	for (void *key, *data; g_hash_table_iter_next(&each, &key, &data);) {
		const struct series *series = data;
		unsigned start;
		struct points points;
		if (!find_stretch(growth, series, &start, &points))
			continue;
		double rate = slope_of(growth, series, &points, false);
		double hours = (double)(growth->latest_ns - growth->starts_ns[start]) / NS_PER_HOUR;
		struct trend trend = {key,
				      rate,
				      slope_of(growth, series, &points, true),
				      growth->starts_ns[start],
				      (uint64_t)llround(MAX(rate, 0) * hours),
				      series->total,
				      series->count};
		if (rate > 0)
			g_array_append_val(trends, trend);
	}
	g_array_sort(trends, compare_trends);
	return trends;
}

int64_t growth_recent_rise(const struct growth *growth, const char *key)
{
	const struct series *series = g_hash_table_lookup(growth->by_key, key);
	unsigned end = growth->period_count, quarter = MAX(end / 4, 1);
	if (!series || end < 2)
		return 0;
	return (int64_t)(series->periods[find_lowest(series, end - quarter, end)].floor -
			 series->periods[find_lowest(series, end - 2 * quarter, end - quarter)]
				 .floor);
}
