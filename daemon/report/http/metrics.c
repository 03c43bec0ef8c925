#include "report/http/metrics.h"

#include <string.h>

#include "census/history.h"
#include "report/folder/json_out.h"
#include "report/text/text.h"

enum {
	MAX_KEYS = 50,
	MAX_SUSPECTS = 50,
	MAX_PROCESSES = 20,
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
	{"proportional_bytes", "PSS, in which a shared page counts once.", RECORDED_PSS, 1},
	{"processes", "The processes that were counted.", RECORDED_PROCESSES, 1},
	{"threads", "Their threads.", RECORDED_THREADS, 1},
	{"mappings", "Their mappings.", RECORDED_MAPPINGS, 1},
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

/* Names and values by turns. A NULL name ends them, and a label with a NULL value is left out. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void append_series(GString *out, const char *name, const char *const *labels, double value)
{
	g_string_append_printf(out, "heapcensus_%s", name);
	for (const char *const *label = labels; label && *label; label += 2)
		if (label[1])
			append_label(g_string_append_c(out, label == labels ? '{' : ','), label[0],
				     label[1]);
	if (labels)
		g_string_append_c(out, '}');
	g_string_append_c(out, ' ');
	json_out_decimal(out, value);
	g_string_append_c(out, '\n');
}

static void append_gauge(GString *out, const char *name, const char *help, double value)
{
	begin_family(out, name, "gauge", help);
	append_series(out, name, NULL, value);
}

static void append_run(GString *out, const struct run_reader *run)
{
	json_t *target = json_object_get(run->description, "target");
	const char *name = json_string_value(json_object_get(target, "name"));
	begin_family(out, "target_info", "gauge", "The process under census.");
	append_series(out, "target_info", LABELS("name", name ?: ""), 1);

	double limit = json_number_value(json_object_get(run->description, "memory_limit"));
	if (limit > 0)
		append_gauge(out, "memory_limit_bytes", "The limit of the target's cgroup.", limit);

	uint64_t troubled = run->partial_count + run->skipped_count;
	begin_family(out, "samples_total", "counter", "Attempts at a census.");
	append_series(out, "samples_total", LABELS("status", "ok"), run->sample_count - troubled);
	append_series(out, "samples_total", LABELS("status", "partial"), run->partial_count);
	append_series(out, "samples_total", LABELS("status", "skipped"), run->skipped_count);

	const GPtrArray *samples = run->samples;
	if (samples->len > 0) {
		const struct recorded_sample *last = samples->pdata[samples->len - 1];
		if (!last->is_blank[RECORDED_RSS])
			append_gauge(out, "resident_bytes",
				     "RSS at the last attempt, even a skipped one.",
				     last->figures[RECORDED_RSS]);
	}
}

static void append_sample(GString *out, const struct recorded_sample *sample)
{
	for (size_t i = 0; i < G_N_ELEMENTS(gauges); i++)
		if (gauges[i].figure < RECORDED_PSS || !sample->is_blank[gauges[i].figure])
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
		append_series(out, "key_bytes", LABELS("key", census_row(census, i)->key),
			      census_row(census, i)->total);
	begin_family(out, "key_objects", "gauge", "The objects of those keys.");
	for (size_t i = 0; i < census->rows->len; i++)
		append_series(out, "key_objects", LABELS("key", census_row(census, i)->key),
			      census_row(census, i)->count);
}

/* One figure of a struct, as a family with a series for each such struct. */
struct family {
	const char *name, *help;
	size_t offset;
	bool needs_pss;
};

/* The reader has bounded their number already. */
static void append_memory(GString *out, const GArray *rows, bool has_pss)
{
	static const struct family families[] = {
		{"memory_resident_bytes", "The largest rows of the resident memory, and the rest.",
		 offsetof(struct memory_row, resident), false},
		{"memory_proportional_bytes", "The PSS of those rows.",
		 offsetof(struct memory_row, pss), true},
		{"memory_swapped_bytes", "What is swapped out of those rows.",
		 offsetof(struct memory_row, swapped), true},
	};
	for (const struct family *family = families; family < families + G_N_ELEMENTS(families);
	     family++) {
		if (family->needs_pss && !has_pss)
			continue;
		begin_family(out, family->name, "gauge", family->help);
		FOR_EACH_IN (const struct memory_row, row, rows)
			append_series(out, family->name,
				      LABELS("part", memory_part_names[row->part], "key", row->key),
				      G_STRUCT_MEMBER(uint64_t, row, family->offset));
	}
}

static int compare_processes(const void *left, const void *right)
{
	const struct recorded_process *a = left, *b = right;
	return ORDER(b->pss, a->pss) ?: ORDER(b->rss, a->rss);
}

static void append_processes(GString *out, const GArray *processes, bool has_pss)
{
	static const struct family families[] = {
		{"process_resident_bytes", "The RSS of the largest processes, and of the rest.",
		 offsetof(struct recorded_process, rss), false},
		{"process_proportional_bytes", "The PSS of those processes.",
		 offsetof(struct recorded_process, pss), true},
		{"process_allocated_bytes", "The objects of those processes.",
		 offsetof(struct recorded_process, allocated), false},
	};
	g_autoptr(GArray) ranked = ARRAY_OF(struct recorded_process);
	FOR_EACH_IN (const struct recorded_process, process, processes)
		if (strcmp(process->status, "skipped") != 0)
			g_array_append_vals(ranked, process, 1);
	g_array_sort(ranked, compare_processes);
	for (const struct family *family = families; family < families + G_N_ELEMENTS(families);
	     family++) {
		if (family->needs_pss && !has_pss)
			continue;
		begin_family(out, family->name, "gauge", family->help);
		uint64_t rest = 0, rank = 0;
		FOR_EACH_IN (const struct recorded_process, process, ranked) {
			uint64_t value = G_STRUCT_MEMBER(uint64_t, process, family->offset);
			struct short_text pid = text_printf("%" G_GUINT64_FORMAT, process->pid);
			if (rank++ < MAX_PROCESSES)
				append_series(out, family->name,
					      LABELS("name", process->name, "pid", pid.text),
					      value);
			else
				rest += value;
		}
		append_series(out, family->name, LABELS("name", HISTORY_OTHER_KEY), rest);
	}
}

/* Of keys, which have a `leak`, or of memory rows, which have a `part`. */
static void append_suspects(GString *out, const char *name, const char *help,
			    const json_t *suspects)
{
	begin_family(out, name, "gauge", help);
	for (size_t i = 0; i < MIN(json_array_size(suspects), MAX_SUSPECTS); i++) {
		const json_t *suspect = json_array_get(suspects, i);
		const char *key = json_string_value(json_object_get(suspect, "key"));
		const char *part = json_string_value(json_object_get(suspect, "part"));
		json_int_t leak = json_integer_value(json_object_get(suspect, "leak"));
		struct short_text number = text_printf("%" JSON_INTEGER_FORMAT, leak);
		double rate = json_number_value(json_object_get(suspect, "bytes_per_hour"));
		if (key)
			append_series(
				out, name,
				LABELS("key", key, "part", part, "leak", leak ? number.text : NULL),
				rate / SECONDS_PER_HOUR);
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
	if (latest->memory)
		append_memory(out, latest->memory, !latest->is_blank[RECORDED_PSS]);
	if (latest->processes)
		append_processes(out, latest->processes, !latest->is_blank[RECORDED_PSS]);
	append_suspects(out, "suspect_growth_bytes_per_second",
			"The rate of each key that grows steadily.",
			json_object_get(run->description, "suspects"));
	append_suspects(out, "memory_suspect_growth_bytes_per_second",
			"The rate of each row of the memory that grows steadily.",
			json_object_get(run->description, "memory_suspects"));
}
