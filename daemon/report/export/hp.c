/*
 * Exports a run's history by type as a GHC heap profile (.hp), for hp2ps and eventlog2html. Each
 * row of the history becomes a line of its sample, with the key respelled as a name that they
 * accept.
 */
#include "report/export/export.h"

#include <inttypes.h>
#include <string.h>

#include "report/folder/run_reader.h"

enum {
	MAX_NAME_LENGTH = 200 /* hp2ps has buffers of a fixed size */
};

struct band {
	uint64_t sample;
	double seconds;
	const char *name; /* NULL only stands for its sample, which may have no objects */
	uint64_t total;
};

struct profile {
	GArray *bands;
	GHashTable *names; /* by key */
	GHashTable *taken; /* the names, as a set */
};

/* A name ends at white space, and must not read as a number, a string or a keyword. */
static GString *spell(const char *text)
{
	static const char *const keywords[] = {"JOB",  "DATE",         "SAMPLE_UNIT", "VALUE_UNIT",
					       "MARK", "BEGIN_SAMPLE", "END_SAMPLE",  NULL};
	bool misleads = !*text || g_ascii_isdigit(*text) || g_strv_contains(keywords, text);
	GString *name = g_string_new(misleads ? "_" : "");
	for (; *text && name->len < MAX_NAME_LENGTH; text++)
		g_string_append_c(name,
				  g_ascii_isgraph(*text) && !strchr("\"\\", *text) ? *text : '_');
	return *text ? g_string_append(name, "...") : name;
}

/* Keys that come out alike are numbered, so that they stay two bands. */
static const char *name_of(struct profile *profile, const char *key)
{
	char *name = g_hash_table_lookup(profile->names, key);
	if (name)
		return name;
	GString *spelled = spell(key);
	size_t length = spelled->len;
	for (unsigned n = 2; g_hash_table_contains(profile->taken, spelled->str); n++)
		g_string_append_printf(g_string_truncate(spelled, length), "#%u", n);
	name = g_string_free(spelled, FALSE);
	g_hash_table_insert(profile->names, g_strdup(key), name);
	g_hash_table_add(profile->taken, name);
	return name;
}

static int compare_bands(const void *a, const void *b)
{
	const struct band *left = a, *right = b;
	return ORDER(left->sample, right->sample);
}

static bool read_bands(struct profile *profile, const struct run_reader *run, GError **error)
{
	OWNED(csv_reader) reader = run_reader_open_history(run, error);
	if (!reader)
		return false;
	int sample = csv_reader_column(reader, "sample"), key = csv_reader_column(reader, "key");
	int seconds = csv_reader_column(reader, "seconds"),
	    total = csv_reader_column(reader, "total");
	while (csv_reader_next(reader)) {
		struct band band = {csv_reader_number(reader, sample),
				    csv_reader_decimal(reader, seconds),
				    name_of(profile, csv_reader_text(reader, key)),
				    csv_reader_number(reader, total)};
		if (band.sample <= run->last_number)
			g_array_append_val(profile->bands, band);
	}
	FOR_EACH_POINTER (const struct recorded_sample, recorded, run->samples) {
		struct band band = {recorded->number, recorded->figures[RECORDED_SECONDS], NULL, 0};
		if (!recorded->skipped)
			g_array_append_val(profile->bands, band);
	}
	g_array_sort(profile->bands, compare_bands);
	return csv_reader_finish(reader, error);
}

static void append_header(GString *out, const json_t *description)
{
	const json_t *target = json_object_get(description, "target");
	g_autoptr(GString) job =
		spell(json_string_value(json_object_get(target, "name")) ?: "heap");
	const char *started = json_string_value(json_object_get(description, "started")) ?: "";
	int date_length = MIN(strspn(started, G_CSET_DIGITS "-:.TZ"), (size_t)MAX_NAME_LENGTH);
	g_string_append_printf(out, "JOB \"%s\"\nDATE \"%.*s\"\n", job->str, date_length, started);
	g_string_append(out, "SAMPLE_UNIT \"seconds\"\nVALUE_UNIT \"bytes\"\n");
}

static void append_sample(GString *out, double seconds, const struct band *bands, size_t count)
{
	g_string_append_printf(out, "BEGIN_SAMPLE %.3f\n", seconds);
	for (size_t i = 0; i < count; i++) {
		if (bands[i].name)
			g_string_append_printf(out, "%s\t%" PRIu64 "\n", bands[i].name,
					       bands[i].total);
	}
	g_string_append_printf(out, "END_SAMPLE %.3f\n", seconds);
}

/* Marks are left out: eventlog2html reads no further than the first. */
static void append_samples(GString *out, const struct band *bands, size_t count)
{
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && bands[end].sample == bands[start].sample)
			end++;
		append_sample(out, bands[start].seconds, bands + start, end - start);
		/* A lone sample is repeated a second later, or the chart would have no width. */
		if (end - start == count)
			append_sample(out, bands[start].seconds + 1, bands, count);
	}
}

bool export_hp(GString *out, const char *folder, GError **error)
{
	OWNED(run_reader) run = run_reader_open(folder, error);
	if (!run)
		return false;
	g_autoptr(GArray) bands = ARRAY_OF(struct band);
	g_autoptr(GHashTable) names =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
	if (!read_bands(&(struct profile){bands, names, taken}, run, error))
		return false;
	append_header(out, run->description);
	append_samples(out, (const struct band *)bands->data, bands->len);
	return true;
}
