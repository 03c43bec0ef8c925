#include "census/growth.h"

#include <string.h>

#include "base/clock.h"

enum {
	PERIODS = 64, /* when they are all in use, pairs of them merge */
	MAX_KEYS = 10000,
	MIN_GROWTH = 8 << 10,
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
	uint64_t samples, samples_per_period;
	unsigned period_count;
	uint64_t starts_ns[PERIODS];
};

struct growth *growth_create(void)
{
	struct growth *growth = g_new0(struct growth, 1);
	growth->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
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
		if (!series &&
		    (g_hash_table_size(growth->by_key) < MAX_KEYS || row->total >= MIN_GROWTH))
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
			  unsigned start)
{
	unsigned length = envelope->last - start;
	double growth = rise(envelope, start, envelope->last);
	double least_share = length < SHORT_STRETCH ? 0.05 : length < 2 * SHORT_STRETCH ? 0.005 : 0;
	double above_falls = length < SHORT_STRETCH ? ABOVE_FALLS * ABOVE_FALLS : ABOVE_FALLS;
	bool follows_faster_growth = rise(envelope, start - MIN(start, length), start) > growth;
	return growth >= MAX(MIN_GROWTH, least_share * envelope->kept[envelope->last]) &&
	       growth >= above_falls * largest_fall(series, envelope, start) &&
	       (!follows_faster_growth || length >= start);
}

/* Where the longest steady stretch up to now begins, if it makes the key a suspect. */
static bool find_start(const struct growth *growth, const struct series *series, unsigned *start)
{
	struct envelope envelope = {.last = growth->period_count - 1};
	double kept = G_MAXDOUBLE;
	for (unsigned i = growth->period_count; i--;)
		envelope.kept[i] = kept = MIN(kept, (double)series->periods[i].floor);
	unsigned shortest = MAX(GROWTH_MIN_SAMPLES - 1, growth->period_count / 8);
	for (*start = 0; *start + shortest <= envelope.last; ++*start)
		if (is_steady_from(&envelope, *start))
			return is_convincing(series, &envelope, *start);
	return false;
}

/* The rates are the slopes of least-squares lines. */
static struct suspect measure(const struct growth *growth, const struct series *series,
			      unsigned start)
{
	double mean_ns = 0, spread = 0, bytes = 0, objects = 0;
	for (unsigned i = start; i < growth->period_count; i++)
		mean_ns += (double)growth->starts_ns[i] / (growth->period_count - start);
	const struct period *first = &series->periods[start];
	for (unsigned i = start; i < growth->period_count; i++) {
		double hours = ((double)growth->starts_ns[i] - mean_ns) / NS_PER_HOUR;
		spread += hours * hours;
		bytes += hours * ((double)series->periods[i].floor - (double)first->floor);
		objects += hours * ((double)series->periods[i].count - (double)first->count);
	}
	return (struct suspect){.bytes_per_hour = spread > 0 ? bytes / spread : 0,
				.objects_per_hour = spread > 0 ? objects / spread : 0,
				.since_ns = growth->starts_ns[start],
				.growth = series->total - MIN(series->total, first->floor),
				.total = series->total,
				.count = series->count};
}

static int compare_suspects(const void *left, const void *right)
{
	const struct suspect *a = left, *b = right;
	if (a->bytes_per_hour != b->bytes_per_hour)
		return a->bytes_per_hour > b->bytes_per_hour ? -1 : 1;
	return strcmp(a->key, b->key);
}

GArray *growth_find_suspects(const struct growth *growth)
{
	if (growth->samples < GROWTH_MIN_SAMPLES)
		return NULL;
	GArray *suspects = ARRAY_OF(struct suspect);
	GHashTableIter each;
	g_hash_table_iter_init(&each, growth->by_key);
	for (void *key, *series; g_hash_table_iter_next(&each, &key, &series);) {
		unsigned start;
		if (!find_start(growth, series, &start))
			continue;
		struct suspect suspect = measure(growth, series, start);
		suspect.key = key;
		if (suspect.bytes_per_hour > 0)
			g_array_append_val(suspects, suspect);
	}
	g_array_sort(suspects, compare_suspects);
	return suspects;
}
