#include "report/http/metrics.h"

#include <string.h>

#include "census/history.h"
#include "report/folder/json_out.h"
#include "report/text/text.h"

enum {
	MAX_KEYS = 50,
	MAX_SUSPECTS = 10,
	MAX_LABEL_LENGTH = 200,
	SECONDS_PER_HOUR = 3600
};

static const struct {
	const char *name, *help;
	enum recorded_figure figure;
	double scale;
} gauges[] = {
	{"allocated_bytes", "The sum of all objects' sizes.", RECORDED_ALLOCATED, 1},
	{"objects", "The number of objects.", RECORDED_OBJECTS, 1},
	{"unreachable_bytes", "Allocated, but reached by no root.", RECORDED_UNREACHABLE, 1},
	{"not_resident_bytes", "Allocated, but untouched or swapped.", RECORDED_NOT_RESIDENT, 1},
	{"allocator_free_bytes", "Resident free space.", RECORDED_ALLOCATOR_FREE, 1},
	{"allocator_overhead_bytes", "The allocator's own data.", RECORDED_ALLOCATOR_OVERHEAD, 1},
	{"unexplained_bytes", "Anonymous memory that no reader claims.", RECORDED_UNEXPLAINED, 1},
	{"other_bytes", "Resident stacks, module data and files.", RECORDED_OTHER, 1},
	{"pause_seconds", "How long the target stood still.", RECORDED_PAUSE_MS, 1e-3},
	{"census_duration_seconds", "How long the census took.", RECORDED_CENSUS_MS, 1e-3},
};

static void begin_family(GString *out, const char *name, const char *type, const char *help)
{
	g_string_append_printf(out, "# HELP heapcensus_%s %s\n# TYPE heapcensus_%s %s\n", name,
			       help, name, type);
}

/* A long text is cut, and then ends in a hash of the whole, so that two stay two series. */
static void append_label(GString *out, const char *name, const char *text)
{
	g_autoptr(GString) value = g_string_new(NULL);
	text_append_valid(value, text);
	if (value->len > MAX_LABEL_LENGTH) {
		g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
		const char *cut = g_utf8_find_prev_char(value->str, value->str + MAX_LABEL_LENGTH);
		g_string_truncate(value, cut - value->str);
		g_string_append_printf(value, "...%.12s", hash);
	}
	g_string_append_printf(out, "%s=\"", name);
	for (const char *at = value->str; *at; at++) {
		if (strchr("\\\"\n", *at))
			g_string_append_c(out, '\\');
		g_string_append_c(out, *at == '\n' ? 'n' : *at);
	}
	g_string_append_c(out, '"');
}

static void append_series(GString *out, const char *name, const char *label, const char *text,
			  double value)
{
	g_string_append_printf(out, "heapcensus_%s", name);
	if (label) {
		g_string_append_c(out, '{');
		append_label(out, label, text);
		g_string_append_c(out, '}');
	}
	g_string_append_c(out, ' ');
	json_out_decimal(out, value);
	g_string_append_c(out, '\n');
}

static void append_gauge(GString *out, const char *name, const char *help, double value)
{
	begin_family(out, name, "gauge", help);
	append_series(out, name, NULL, NULL, value);
}

static void append_run(GString *out, const struct run_reader *run)
{
	json_t *target = json_object_get(run->description, "target");
	const char *name = json_string_value(json_object_get(target, "name"));
	begin_family(out, "target_info", "gauge", "The process under census.");
	append_series(out, "target_info", "name", name ? name : "", 1);

	uint64_t troubled = run->partial_count + run->skipped_count;
	begin_family(out, "samples_total", "counter", "Attempts at a census.");
	append_series(out, "samples_total", "status", "ok", run->sample_count - troubled);
	append_series(out, "samples_total", "status", "partial", run->partial_count);
	append_series(out, "samples_total", "status", "skipped", run->skipped_count);

	const GPtrArray *samples = run->samples;
	if (samples->len > 0) {
		const struct recorded_sample *last = samples->pdata[samples->len - 1];
		append_gauge(out, "resident_bytes", "RSS at the last attempt, even a skipped one.",
			     last->figures[RECORDED_RSS]);
	}
}

static void append_sample(GString *out, const struct recorded_sample *sample)
{
	for (size_t i = 0; i < G_N_ELEMENTS(gauges); i++)
		append_gauge(out, gauges[i].name, gauges[i].help,
			     sample->figures[gauges[i].figure] * gauges[i].scale);
	g_autoptr(GDateTime) time =
		g_date_time_new_from_iso8601(sample->texts[RECORDED_TIME], NULL);
	if (time)
		append_gauge(out, "census_timestamp_seconds", "When the latest census was taken.",
			     (double)g_date_time_to_unix(time));
}

static void append_keys(GString *out, const GArray *history)
{
	OWNED(census) census = census_create();
	struct census_row rest = {.key = HISTORY_OTHER_KEY};
	FOR_EACH_IN (const struct census_row, row, history) {
		if (strcmp(row->key, HISTORY_OTHER_KEY) == 0)
			census_row_merge(&rest, row);
		else
			census_add(census, row);
	}
	census_sort(census);
	for (size_t i = MAX_KEYS; i < census->rows->len; i++)
		census_row_merge(&rest, census_row(census, i));
	g_array_set_size(census->rows, MIN(census->rows->len, MAX_KEYS));
	census_add(census, &rest);

	begin_family(out, "key_bytes", "gauge", "The size of the largest keys, and of the rest.");
	for (size_t i = 0; i < census->rows->len; i++)
		append_series(out, "key_bytes", "key", census_row(census, i)->key,
			      census_row(census, i)->total);
	begin_family(out, "key_objects", "gauge", "The objects of those keys.");
	for (size_t i = 0; i < census->rows->len; i++)
		append_series(out, "key_objects", "key", census_row(census, i)->key,
			      census_row(census, i)->count);
}

static void append_suspects(GString *out, const json_t *suspects)
{
	const char *name = "suspect_growth_bytes_per_second";
	begin_family(out, name, "gauge", "The rate of each key that grows steadily.");
	for (size_t i = 0; i < MIN(json_array_size(suspects), MAX_SUSPECTS); i++) {
		const json_t *suspect = json_array_get(suspects, i);
		const char *key = json_string_value(json_object_get(suspect, "key"));
		double rate = json_number_value(json_object_get(suspect, "bytes_per_hour"));
		if (key)
			append_series(out, name, "key", key, rate / SECONDS_PER_HOUR);
	}
}

void metrics_append(GString *out, const struct run_reader *run)
{
	const struct recorded_sample *latest = recorded_run_latest(run);
	append_run(out, run);
	if (!latest)
		return;
	append_sample(out, latest);
	append_keys(out, latest->histories->pdata[0]);
	append_suspects(out, json_object_get(run->description, "suspects"));
}
