#include "report/folder/run_writer.h"

#include <string.h>

#include "report/csv/csv.h"
#include "report/folder/census_file.h"
#include "report/folder/folder.h"
#include "report/folder/json_out.h"
#include "report/folder/memory_file.h"
#include "report/folder/run_file.h"
#include "report/folder/sample_file.h"
#include "report/text/text.h"

#define SAMPLES "samples.csv"
#define MARKS "marks.csv"
#define MARKS_HEADER "seconds,label\n"
#define DESCRIPTION "run.json"

enum {
	MAX_UNWRITTEN_BYTES = 1 << 20
};

struct run_writer {
	char *path;
	struct folder *folder;
	GArray *views;
	json_t *description;
	GString *saved_description;
	GString *unwritten; /* rows of samples.csv that wait for room on the disk */
	bool has_samples, has_kept;
	uint64_t peak_sample, peak_allocated;
};

static char *file_of(const char *kind, const char *by)
{
	if (strcmp(by, "type") == 0 || strcmp(by, "type2") == 0)
		return g_strdup_printf("%s%s.csv", kind, by + strlen("type"));
	GString *name = g_string_new(NULL);
	g_string_printf(name, "%s-%s.csv", kind, by);
	g_string_replace(name, " ", "", 0);
	return g_strdelimit(g_string_free(name, FALSE), ",", '-');
}

char *run_writer_census_file(const char *by)
{
	return file_of("census", by);
}

static void clear_view(void *data)
{
	struct run_view *view = data;
	g_free(view->by);
	g_free(view->census_file);
	g_free(view->history_file);
	history_destroy(view->history);
}

void run_writer_destroy(struct run_writer *writer)
{
	g_clear_pointer(&writer->folder, folder_destroy);
	g_array_unref(writer->views);
	json_decref(writer->description);
	g_string_free(writer->saved_description, TRUE);
	g_string_free(writer->unwritten, TRUE);
	g_free(writer->path);
	g_free(writer);
}

static bool check_unused(const struct run_writer *writer, GError **error)
{
	static const char *const names[] = {DESCRIPTION,  SAMPLES,       MARKS,
					    "kept",       "census.csv",  "census2.csv",
					    "index.html", "history.csv", "history2.csv",
					    MEMORY_FILE,  PROCESSES_FILE};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (folder_has(writer->folder, names[i]))
			return error_set(
				error, ERROR_FAILED,
				"%s already has %s, and a run is never overwritten; choose "
				"another --output, or put %%t in it for the time",
				writer->path, names[i]);
	return true;
}

static bool write_headers(struct run_writer *writer, GError **error)
{
	g_autoptr(GString) header = g_string_new(NULL);
	g_autoptr(GString) no_rows = g_string_new(NULL);
	sample_file_append_header(header);
	return run_writer_append(writer, SAMPLES, header->str, no_rows, error) &&
	       run_writer_append(writer, MARKS, MARKS_HEADER, no_rows, error);
}

static bool begin_folder(struct run_writer *writer, GError **error)
{
	writer->folder = folder_open(writer->path, error);
	if (!writer->folder || !check_unused(writer, error) ||
	    !folder_claim(writer->folder, SAMPLES, error))
		return false;
	if (write_headers(writer, error))
		return true;
	run_writer_discard(writer);
	return false;
}

struct run_writer *run_writer_create(const char *path, const char *const *by, unsigned top,
				     GError **error)
{
	struct run_writer *writer = g_new0(struct run_writer, 1);
	writer->path = g_strdup(path);
	writer->views = ARRAY_WITH_CLEAR(struct run_view, clear_view);
	writer->saved_description = g_string_new(NULL);
	writer->unwritten = g_string_new(NULL);

	json_t *views = json_array();
	for (; *by; by++) {
		struct run_view view = {g_strdup(*by), file_of("census", *by),
					file_of("history", *by), history_create(top)};
		g_array_append_val(writer->views, view);
		json_array_append_new(views,
				      json_pack("{ss ss ss}", "by", view.by, "census",
						view.census_file, "history", view.history_file));
	}
	writer->description =
		json_pack("{si so}", "format_version", RUN_FORMAT_VERSION, "views", views);

	if (begin_folder(writer, error))
		return writer;
	run_writer_destroy(writer);
	return NULL;
}

void run_writer_discard(struct run_writer *writer)
{
	if (!writer->has_samples)
		folder_remove(writer->folder,
			      (const char *const[]){SAMPLES, MARKS, DESCRIPTION, NULL});
}

const char *run_writer_path(const struct run_writer *writer)
{
	return writer->path;
}

const struct run_view *run_writer_view(const struct run_writer *writer, unsigned index)
{
	return index < writer->views->len ? &g_array_index(writer->views, struct run_view, index)
					  : NULL;
}

void run_writer_describe(struct run_writer *writer, const struct run *run, json_t *options)
{
	run_file_add_run(writer->description, run, options);
}

bool run_writer_replace(struct run_writer *writer, const char *name, const GString *text,
			GError **error)
{
	return folder_replace(writer->folder, name, text, error);
}

bool run_writer_append(struct run_writer *writer, const char *name, const char *header,
		       const GString *rows, GError **error)
{
	if (!folder_append(writer->folder, name, header, rows, error))
		return false;
	folder_commit(writer->folder);
	return true;
}

bool run_writer_save_description(struct run_writer *writer, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	json_out_document(text, json_incref(writer->description));
	if (g_string_equal(text, writer->saved_description))
		return true;
	if (!folder_replace(writer->folder, DESCRIPTION, text, error))
		return false;
	g_string_assign(writer->saved_description, text->str);
	return true;
}

bool run_writer_add_mark(struct run_writer *writer, uint64_t elapsed_ns, const char *label,
			 GError **error)
{
	g_autoptr(GString) row = g_string_new(NULL);
	csv_add_seconds(row, elapsed_ns);
	csv_add_text(row, label);
	csv_end_row(row);
	return run_writer_append(writer, MARKS, MARKS_HEADER, row, error);
}

static bool append_history(struct run_writer *writer, const struct run_view *view,
			   const struct sample *sample, GError **error)
{
	const struct census *census = history_rows(view->history);
	g_autoptr(GString) header = g_string_new("sample,seconds,");
	census_file_add_columns(header, census);
	csv_end_row(header);

	g_autoptr(GString) rows = g_string_new(NULL);
	for (size_t i = 0; i < census->rows->len; i++) {
		csv_add_number(rows, sample->number);
		csv_add_seconds(rows, sample->elapsed_ns);
		census_file_add_cells(rows, census, census_row(census, i));
		csv_end_row(rows);
	}
	return folder_append(writer->folder, view->history_file, header->str, rows, error);
}

bool run_writer_is_peak(const struct run_writer *writer, const struct sample *sample)
{
	return !writer->peak_sample || writer->peak_sample == sample->number ||
	       sample->memory.allocated > writer->peak_allocated;
}

/* The first census, labelled ones and the largest are kept; for others this does nothing. */
static bool keep(struct run_writer *writer, const struct sample *sample, const char *name,
		 const GString *text, GError **error)
{
	g_autofree char *path =
		g_strdup_printf("kept/%" G_GUINT64_FORMAT "/%s", sample->number, name);
	g_autofree char *at_peak = g_build_filename(RUN_PEAK_FOLDER, name, NULL);
	return ((writer->has_kept && !sample->label) ||
		folder_replace(writer->folder, path, text, error)) &&
	       (!run_writer_is_peak(writer, sample) ||
		folder_replace(writer->folder, at_peak, text, error));
}

static bool append_processes(struct run_writer *writer, const struct sample *sample, GError **error)
{
	g_autoptr(GString) processes = g_string_new(NULL);
	g_autoptr(GString) memory = g_string_new(NULL);
	sample_file_append_processes(processes, sample);
	memory_file_append_sample(memory, sample);
	return folder_append(writer->folder, PROCESSES_FILE, PROCESSES_HEADER, processes, error) &&
	       folder_append(writer->folder, MEMORY_FILE, MEMORY_HEADER, memory, error);
}

static bool replace_census(struct run_writer *writer, const struct run_view *view,
			   const struct sample *sample, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	census_file_append_csv(text, history_latest(view->history), 0);
	return keep(writer, sample, view->census_file, text, error) &&
	       folder_replace(writer->folder, view->census_file, text, error);
}

/* All appending comes first, as that can be taken back. */
static bool write_views(struct run_writer *writer, const struct sample *sample, GError **error)
{
	for (unsigned i = 0; i < writer->views->len; i++)
		if (!append_history(writer, run_writer_view(writer, i), sample, error))
			return false;
	if ((sample->processes && !append_processes(writer, sample, error)) ||
	    !keep(writer, sample, DESCRIPTION, writer->saved_description, error))
		return false;
	for (unsigned i = 0; i < writer->views->len; i++)
		if (!replace_census(writer, run_writer_view(writer, i), sample, error))
			return false;
	return true;
}

static bool append_sample_rows(struct run_writer *writer, const struct sample *sample,
			       GError **error)
{
	g_autoptr(GString) header = g_string_new(NULL);
	g_autoptr(GString) rows = g_string_new(writer->unwritten->str);
	sample_file_append_header(header);
	sample_file_append_row(rows, sample);
	if (!run_writer_append(writer, SAMPLES, header->str, rows, error))
		return false;
	g_string_truncate(writer->unwritten, 0);
	return true;
}

static void record_as_skipped(struct run_writer *writer, const struct sample *sample, char *cause)
{
	struct sample skipped = *sample;
	if (sample->status != SAMPLE_SKIPPED)
		skipped.reason = cause;
	skipped.status = SAMPLE_SKIPPED;
	skipped.method = NULL;
	if (!append_sample_rows(writer, &skipped, NULL) &&
	    writer->unwritten->len < MAX_UNWRITTEN_BYTES)
		sample_file_append_row(writer->unwritten, &skipped);
}

bool run_writer_add_sample(struct run_writer *writer, const struct sample *sample, GError **error)
{
	bool has_census = sample->status != SAMPLE_SKIPPED;
	GError *failure = NULL;
	writer->has_samples = true;
	if (run_writer_save_description(writer, &failure) &&
	    (!has_census || write_views(writer, sample, &failure)) &&
	    append_sample_rows(writer, sample, &failure)) {
		writer->has_kept |= has_census;
		if (has_census && run_writer_is_peak(writer, sample)) {
			writer->peak_sample = sample->number;
			writer->peak_allocated = sample->memory.allocated;
		}
		return true;
	}
	folder_roll_back(writer->folder);
	record_as_skipped(writer, sample, failure->message);
	g_propagate_error(error, failure);
	return false;
}
