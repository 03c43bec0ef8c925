#include "report/http/api.h"

#include <inttypes.h>
#include <string.h>

#include "report/folder/holders_file.h"
#include "report/folder/json_out.h"
#include "report/folder/phase_files.h"
#include "report/folder/span_files.h"
#include "report/text/text.h"

#define ROW_COLUMNS                                                                                \
	"\"columns\":[\"key\",\"total\",\"count\",\"max\",\"unreachable_total\",\"unreachable_count\""

enum {
	API_VERSION = 1
};

static bool has_retained(const struct run_reader *run)
{
	return json_is_true(
		json_object_get(json_object_get(run->description, "options"), "retained"));
}

static void append_numbers(GString *out, const uint64_t *numbers, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		g_string_append_c(out, ',');
		text_append_number(out, numbers[i]);
	}
}

/* What follows a row's key. */
static void append_cells(GString *out, const struct census_row *row, bool with_retained)
{
	const uint64_t cells[] = {row->total, row->count, row->max, row->unreachable_total,
				  row->unreachable_count};
	append_numbers(out, cells, G_N_ELEMENTS(cells));
	if (with_retained && row->retained)
		append_numbers(out, &row->retained, 1);
	else if (with_retained)
		g_string_append(out, ",null");
	g_string_append_len(out, "],", 2);
}

/* Few rows have any, so a column would mostly add zeros to a long run's page. */
static void append_guesses(GString *out, const GArray *rows, unsigned listed)
{
	bool has_any = false;
	for (unsigned i = 0; i < listed; i++) {
		uint64_t guessed = g_array_index(rows, struct census_row, i).guessed;
		if (!guessed)
			continue;
		g_string_append_printf(out, "%s[%u,%" PRIu64 "],", has_any ? "" : ",\"guessed\":[",
				       i, guessed);
		has_any = true;
	}
	if (has_any)
		json_out_close(out, ']');
}

static bool write_run(GString *out, const struct run_reader *run, const struct api_query *query,
		      GError **error G_GNUC_UNUSED)
{
	json_t *views = json_array(), *marks = json_array(), *kept = json_array();
	FOR_EACH_POINTER (const struct recorded_view, view, run->views)
		json_array_append_new(views, text_to_json(view->by));
	FOR_EACH_POINTER (const struct recorded_mark, mark, run->marks)
		json_array_append_new(marks, json_pack("{sf so}", "seconds", mark->seconds, "label",
						       text_to_json(mark->label)));
	FOR_EACH_POINTER (const struct recorded_sample, sample, run->samples)
		if (run_reader_has_kept(run, sample))
			json_array_append_new(kept, json_integer(sample->number));
	json_out_value(out, json_pack("{si sb sb sO so sI sI sI so so}", "api_version", API_VERSION,
				      "live", query->live, "lacks_rows", run->lacks_rows, "run",
				      run->description, "views", views, "sample_count",
				      (json_int_t)run->sample_count, "skipped_count",
				      (json_int_t)run->skipped_count, "mark_count",
				      (json_int_t)run->mark_count, "marks", marks, "kept", kept));
	return true;
}

static void append_name(GString *out, const char *name)
{
	g_string_append(g_string_append(g_string_append(out, ",\""), name), "\":");
}

static void append_sample(GString *out, const struct recorded_sample *sample)
{
	g_string_append(out, "{\"sample\":");
	text_append_number(out, sample->number);
	for (unsigned i = 0; i < RECORDED_TEXTS; i++) {
		if (!*sample->texts[i])
			continue;
		append_name(out, recorded_text_columns[i]);
		json_out_text(out, sample->texts[i]);
	}
	for (unsigned i = 0; i < (sample->skipped ? RECORDED_PAUSE_MS : RECORDED_FIGURES); i++) {
		if (sample->is_blank[i] && (i == RECORDED_RSS || i >= RECORDED_PSS))
			continue;
		append_name(out, recorded_figure_columns[i]);
		json_out_decimal(out, sample->figures[i]);
	}
	g_string_append(out, "},");
}

static bool write_samples(GString *out, const struct run_reader *run, const struct api_query *query,
			  GError **error G_GNUC_UNUSED)
{
	g_string_append(out, "{\"samples\":[");
	FOR_EACH_POINTER (const struct recorded_sample, sample, run->samples)
		if (sample->number > query->after)
			append_sample(out, sample);
	json_out_close(out, ']');
	g_string_append_c(out, '}');
	return true;
}

/* Opens the document of the view that the query names, and returns its index or -1. */
static int begin_view(GString *out, const struct run_reader *run, const struct api_query *query,
		      GError **error)
{
	int index = query->by ? recorded_run_find_view(run, query->by) : 0;
	if (index < 0 || run->views->len == 0) {
		error_set(error, ERROR_USAGE, "this run has no such view; /api/run lists them");
		return -1;
	}
	g_string_append(out, "{\"by\":");
	json_out_text(out, ((struct recorded_view *)run->views->pdata[index])->by);
	g_string_append(out, "," ROW_COLUMNS);
	g_string_append(out, has_retained(run) ? ",\"retained\"]" : "]");
	return index;
}

static void append_history_rows(GString *out, const GArray *rows, GHashTable *numbers,
				GString *keys, bool with_retained)
{
	FOR_EACH_IN (const struct census_row, row, rows) {
		void *number;
		if (!g_hash_table_lookup_extended(numbers, row->key, NULL, &number)) {
			number = GUINT_TO_POINTER(g_hash_table_size(numbers));
			g_hash_table_insert(numbers, (void *)row->key, number);
			json_out_text(keys, row->key);
			g_string_append_c(keys, ',');
		}
		g_string_append_c(out, '[');
		text_append_number(out, GPOINTER_TO_UINT(number));
		append_cells(out, row, with_retained);
	}
}

static bool write_history(GString *out, const struct run_reader *run, const struct api_query *query,
			  GError **error)
{
	int view = begin_view(out, run, query, error);
	if (view < 0)
		return false;
	g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) keys = g_string_new(",\"keys\":[");
	g_string_append(out, ",\"samples\":[");
	FOR_EACH_POINTER (const struct recorded_sample, sample, run->samples) {
		if (sample->number <= query->after || !sample->histories)
			continue;
		g_string_append_printf(out, "{\"sample\":%" PRIu64 ",\"rows\":[", sample->number);
		const GArray *rows = sample->histories->pdata[view];
		append_history_rows(out, rows, numbers, keys, has_retained(run));
		json_out_close(out, ']');
		append_guesses(out, rows, rows->len);
		g_string_append(out, "},");
	}
	json_out_close(out, ']');
	g_string_append_len(out, keys->str, keys->len);
	json_out_close(out, ']');
	g_string_append_c(out, '}');
	return true;
}

static void append_census_row(GString *out, const struct census_row *row, bool with_retained)
{
	g_string_append_c(out, '[');
	json_out_text(out, row->key);
	append_cells(out, row, with_retained);
}

static void append_census_rows(GString *out, const struct census *census, size_t max_size,
			       bool with_retained)
{
	g_string_append(out, ",\"rows\":[");
	size_t start = out->len;
	unsigned listed = 0;
	struct census_row rest = {.key = HISTORY_OTHER_KEY};
	FOR_EACH_IN (const struct census_row, row, census->rows) {
		if (max_size && out->len - start > max_size) {
			census_row_merge(&rest, row);
		} else {
			append_census_row(out, row, with_retained);
			listed++;
		}
	}
	if (rest.count > 0)
		append_census_row(out, &rest, with_retained);
	json_out_close(out, ']');
	append_guesses(out, census->rows, listed);
}

static bool write_census(GString *out, const struct run_reader *run, const struct api_query *query,
			 GError **error)
{
	int index = begin_view(out, run, query, error);
	if (index < 0)
		return false;
	const struct recorded_sample *latest = recorded_run_latest(run);
	OWNED(census) census = run_reader_read_census(run, index, query->sample, error);
	if (!census)
		return false;

	uint64_t sample = query->sample;
	if (!sample && latest && run_reader_is_census_of(census, latest->histories->pdata[index]))
		sample = latest->number;
	g_string_append(out, ",\"sample\":");
	json_out_value(out, sample ? json_integer(sample) : json_null());
	append_census_rows(out, census, query->max_size, has_retained(run));
	g_string_append_c(out, '}');
	return true;
}

/* Numbers the parts and keys of memory rows, and lists them in that order. */
struct row_names {
	GHashTable *numbers;
	GString *list;
};

static void append_memory_rows(GString *out, const GArray *rows, struct row_names *names)
{
	g_string_append(out, ",\"rows\":[");
	FOR_EACH_IN (const struct memory_row, row, rows) {
		g_autofree char *name =
			g_strconcat(memory_part_names[row->part], " ", row->key, NULL);
		void *number;
		if (!g_hash_table_lookup_extended(names->numbers, name, NULL, &number)) {
			number = GUINT_TO_POINTER(g_hash_table_size(names->numbers));
			g_hash_table_insert(names->numbers, g_steal_pointer(&name), number);
			g_string_append_printf(names->list, "[\"%s\",",
					       memory_part_names[row->part]);
			json_out_text(names->list, row->key);
			g_string_append(names->list, "],");
		}
		const uint64_t cells[] = {row->resident, row->pss, row->swapped, row->count};
		g_string_append_c(out, '[');
		text_append_number(out, GPOINTER_TO_UINT(number));
		append_numbers(out, cells, G_N_ELEMENTS(cells));
		g_string_append(out, "],");
	}
	json_out_close(out, ']');
}

static void append_process(GString *out, const struct recorded_process *process,
			   struct row_names *names)
{
	g_string_append_printf(out,
			       "{\"pid\":%" PRIu64 ",\"objects\":%" PRIu64 ",\"allocated\":%" PRIu64
			       ",\"rss\":%" PRIu64 ",\"pss\":%" PRIu64,
			       process->pid, process->objects, process->allocated, process->rss,
			       process->pss);
	append_name(out, "name");
	json_out_text(out, process->name);
	append_name(out, "status");
	json_out_text(out, process->status);
	if (*process->reason) {
		append_name(out, "reason");
		json_out_text(out, process->reason);
	}
	append_memory_rows(out, process->rows, names);
	g_string_append(out, "},");
}

static bool write_memory(GString *out, const struct run_reader *run, const struct api_query *query,
			 GError **error G_GNUC_UNUSED)
{
	g_autoptr(GHashTable) numbers =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) list = g_string_new(",\"keys\":[");
	struct row_names names = {numbers, list};
	g_string_append(
		out,
		"{\"columns\":[\"key\",\"resident\",\"pss\",\"swapped\",\"count\"],\"samples\":[");
	FOR_EACH_POINTER (const struct recorded_sample, sample, run->samples) {
		if (sample->number <= query->after || !sample->memory)
			continue;
		g_string_append_printf(out, "{\"sample\":%" PRIu64, sample->number);
		append_memory_rows(out, sample->memory, &names);
		g_string_append(out, ",\"processes\":[");
		if (sample->processes)
			FOR_EACH_IN (const struct recorded_process, process, sample->processes)
				append_process(out, process, &names);
		json_out_close(out, ']');
		g_string_append(out, "},");
	}
	json_out_close(out, ']');
	g_string_append_len(out, list->str, list->len);
	json_out_close(out, ']');
	g_string_append_c(out, '}');
	return true;
}

static bool append_file(GString *out, const struct run_reader *run, const char *name,
			GError **error)
{
	json_t *file = run_reader_load_json(run, name, error);
	if (file)
		json_out_value(out, file);
	return file;
}

static bool write_holders(GString *out, const struct run_reader *run,
			  const struct api_query *query G_GNUC_UNUSED, GError **error)
{
	return append_file(out, run, HOLDERS_FILE, error);
}

static bool write_spans(GString *out, const struct run_reader *run,
			const struct api_query *query G_GNUC_UNUSED, GError **error)
{
	return append_file(out, run, SPAN_FILES_SUMMARY, error);
}

static bool write_phases(GString *out, const struct run_reader *run,
			 const struct api_query *query G_GNUC_UNUSED, GError **error)
{
	return phase_files_append_json(out, run, error);
}

const struct api_route api_routes[] = {
	{"run", write_run, false},
	{"samples", write_samples, false},
	{"history", write_history, true},
	{"census", write_census, true},
	{"holders", write_holders, false},
	{"spans", write_spans, false},
	{"phases", write_phases, false},
	{"memory", write_memory, false},
	{0},
};

static void append_document(GString *out, const struct run_reader *run,
			    const struct api_route *route, const struct api_query *query,
			    json_t *errors)
{
	size_t start = out->len;
	g_autoptr(GError) error = NULL;
	g_string_append_printf(out, "\"%s%s", route->name, query->by ? "?by=" : "");
	g_string_append_uri_escaped(out, query->by ?: "", NULL, FALSE);
	g_string_append(out, "\":");
	if (route->write(out, run, query, &error)) {
		g_string_append_c(out, ',');
		return;
	}
	g_string_truncate(out, start);
	json_array_append_new(errors, text_to_json(error->message));
}

void api_append_all(GString *out, const struct run_reader *run, struct api_query query)
{
	json_t *errors = json_array();
	g_string_append(out, "\"documents\":{");
	for (const struct api_route *route = api_routes; route->name; route++) {
		for (unsigned i = 0; i < (route->per_view ? run->views->len : 1); i++) {
			query.by = route->per_view
					   ? ((struct recorded_view *)run->views->pdata[i])->by
					   : NULL;
			append_document(out, run, route, &query, errors);
		}
	}
	json_out_close(out, '}');
	append_name(out, "errors");
	json_out_value(out, errors);
}

const struct api_route *api_find_route(const char *name)
{
	for (const struct api_route *route = api_routes; route->name; route++) {
		if (strcmp(route->name, name) == 0)
			return route;
	}
	return NULL;
}
