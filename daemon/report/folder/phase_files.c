#include "report/folder/phase_files.h"

#include <stdio.h>
#include <string.h>

#include "report/csv/csv.h"
#include "report/folder/json_out.h"
#include "report/text/text.h"

#define PHASES "phases.csv"
#define HEADER "sample,worker,phase,activations,active_ms,objects,bytes\n"

enum {
	PLAN_VERSION = 1,
	/* How much of the file's end the page gets. */
	SHOWN_BYTES = 192 << 10,
};

static bool extend_plan(GPtrArray *plan, const char *phase)
{
	bool is_new = !g_ptr_array_find_with_equal_func(plan, phase, g_str_equal, NULL);
	if (is_new)
		g_ptr_array_add(plan, (void *)phase);
	return is_new;
}

static bool write_plan(struct run_writer *writer, GPtrArray *plan, unsigned workers, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	json_t *phases = json_array();
	for (guint i = 0; i < plan->len; i++)
		json_array_append_new(phases, json_string(plan->pdata[i]));
	json_out_document(text, json_pack("{si si so}", "format_version", PLAN_VERSION, "workers",
					  (int)workers, "phases", phases));
	if (run_writer_replace(writer, "plan.json", text, error))
		return true;
	g_ptr_array_set_size(plan, 0);
	return false;
}

bool phase_files_add_sample(struct run_writer *writer, GPtrArray *plan, uint64_t sample,
			    struct pool *pool, GError **error)
{
	g_autoptr(GArray) costs = pool_take_costs(pool);
	g_autoptr(GString) rows = g_string_new(NULL);
	bool has_grown = false;
	FOR_EACH_IN (const struct phase_cost, cost, costs) {
		has_grown |= extend_plan(plan, cost->phase);
		csv_add_number(rows, sample);
		csv_add_number(rows, cost->worker);
		csv_add_text(rows, cost->phase);
		csv_add_number(rows, cost->activations);
		csv_add_milliseconds(rows, cost->active_ns);
		csv_add_number(rows, cost->objects);
		csv_add_number(rows, cost->bytes);
		csv_end_row(rows);
	}
	return (!has_grown || write_plan(writer, plan, pool_workers(pool), error)) &&
	       run_writer_append(writer, PHASES, HEADER, rows, error);
}

/* The header and the last whole lines; NULL if there is no file. */
static GBytes *read_end(const char *path, bool *is_cut)
{
	FILE *file = fopen(path, "re");
	if (!file)
		return NULL;
	char *text = g_malloc0(2 * SHOWN_BYTES + 1);
	size_t size = fread(text, 1, 2 * SHOWN_BYTES, file), header = strcspn(text, "\n") + 1;
	*is_cut = size == 2 * SHOWN_BYTES && header < SHOWN_BYTES &&
		  fseek(file, -SHOWN_BYTES, SEEK_END) == 0;
	if (*is_cut) {
		for (int skipped = 0; skipped != '\n' && skipped != EOF;)
			skipped = getc(file);
		size = header + fread(text + header, 1, SHOWN_BYTES, file);
	}
	fclose(file);
	return g_bytes_new_take(text, size);
}

enum column {
	SAMPLE,
	WORKER,
	PHASE,
	ACTIVATIONS,
	ACTIVE_MS,
	OBJECTS,
	BYTES,
	COLUMNS
};

static const char *const columns[COLUMNS + 1] = {"sample",    "worker",  "phase", "activations",
						 "active_ms", "objects", "bytes"};

static void append_row(GString *out, struct csv_reader *reader, const int at[COLUMNS])
{
	g_string_append_c(out, '[');
	for (int i = 0; i < COLUMNS; i++) {
		if (i == PHASE)
			json_out_text(out, csv_reader_text(reader, at[i]));
		else if (i == ACTIVE_MS)
			json_out_decimal(out, csv_reader_decimal(reader, at[i]));
		else
			text_append_number(out, csv_reader_number(reader, at[i]));
		g_string_append_c(out, ',');
	}
	json_out_close(out, ']');
	g_string_append_c(out, ',');
}

static bool append_rows(GString *out, const char *path, enum csv_flags flags, GError **error)
{
	bool is_cut;
	g_autoptr(GBytes) bytes = read_end(path, &is_cut);
	if (!bytes || !g_bytes_get_size(bytes))
		return true;
	OWNED(csv_reader) reader = csv_reader_create(path, bytes, columns, flags, error);
	if (!reader)
		return false;
	int at[COLUMNS];
	for (int i = 0; i < COLUMNS; i++)
		at[i] = csv_reader_column(reader, columns[i]);
	/* The sample that the cut went through is left out. */
	for (uint64_t first = 0; csv_reader_next(reader);) {
		uint64_t sample = csv_reader_number(reader, at[SAMPLE]);
		first = first ?: sample;
		if (!is_cut || sample != first)
			append_row(out, reader, at);
	}
	return csv_reader_finish(reader, error);
}

bool phase_files_append_json(GString *out, const struct run_reader *run, GError **error)
{
	g_autofree char *path = g_build_filename(run->folder, PHASES, NULL);
	g_string_append(out, "{\"columns\":");
	json_out_value(out, text_list_to_json((char *const *)columns));
	g_string_append(out, ",\"rows\":[");
	if (!append_rows(out, path, recorded_run_has_ended(run) ? 0 : CSV_APPENDED, error))
		return false;
	json_out_close(out, ']');
	g_string_append_c(out, '}');
	return true;
}
