#include "report/recording.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "report/census_file.h"
#include "report/message.h"
#include "report/recording_rows.h"
#include "report/run_json.h"

const char *const recording_text_columns[] = {"time", "label", "status", "reason", "method"};
const char *const recording_figure_columns[] = {
	"seconds",     "rss",         "pause_ms",        "census_ms",      "objects",
	"allocated",   "unreachable", "not_resident",    "allocator_free", "allocator_overhead",
	"unexplained", "other",       "free_returnable", "free_pinned"};

static const char *const sample_columns[] = {"sample", "seconds", "status", "rss", NULL};
static const char *const history_columns[] = {"sample", "seconds", "key", "total", "count", NULL};
static const char *const mark_columns[] = {"seconds", "label", NULL};

static void free_sample(void *data)
{
	struct recorded_sample *sample = data;
	if (!sample)
		return;
	for (unsigned i = 0; i < RECORDED_TEXTS; i++)
		g_free(sample->texts[i]);
	g_clear_pointer(&sample->histories, g_ptr_array_unref);
	g_free(sample);
}

static void free_view(void *data)
{
	struct recorded_view *view = data;
	g_free(view->by);
	g_free(view->census_file);
	csv_tail_release(&view->history);
	g_free(view);
}

static void free_mark(void *data)
{
	struct recorded_mark *mark = data;
	g_free(mark->label);
	g_free(mark);
}

struct recording *recording_create(const char *folder)
{
	struct recording *recording = g_new(struct recording, 1);
	*recording = (struct recording){
		.folder = g_strdup(folder),
		.description = json_object(),
		.views = g_ptr_array_new_with_free_func(free_view),
		.samples = g_ptr_array_new_with_free_func(free_sample),
		.marks = g_ptr_array_new_with_free_func(free_mark),
		.sample_stride = 1,
		.history_stride = 1,
		.mark_stride = 1,
	};
	csv_tail_init(&recording->sample_tail, folder, "samples.csv", sample_columns);
	csv_tail_init(&recording->mark_tail, folder, "marks.csv", mark_columns);
	return recording;
}

void recording_destroy(struct recording *recording)
{
	csv_tail_release(&recording->sample_tail);
	csv_tail_release(&recording->mark_tail);
	g_ptr_array_unref(recording->marks);
	g_ptr_array_unref(recording->samples);
	g_ptr_array_unref(recording->views);
	json_decref(recording->description);
	g_free(recording->folder);
	g_free(recording);
}

int recording_find_view(const struct recording *recording, const char *by)
{
	for (unsigned i = 0; i < recording->views->len; i++) {
		const struct recorded_view *view = recording->views->pdata[i];
		if (strcmp(view->by, by) == 0)
			return i;
	}
	return -1;
}

int recording_compare_samples(const void *a, const void *b)
{
	const struct recorded_sample *const *left = a, *const *right = b;
	return ((*left)->number > (*right)->number) - ((*left)->number < (*right)->number);
}

struct recorded_sample *recording_find_sample(const struct recording *recording, uint64_t number)
{
	const GPtrArray *samples = recording->samples;
	const struct recorded_sample *wanted = &(struct recorded_sample){.number = number};
	if (samples->len == 0)
		return NULL;
	void **found = bsearch(&wanted, samples->pdata, samples->len, sizeof(void *),
			       recording_compare_samples);
	return found ? *found : NULL;
}

const struct recorded_sample *recording_latest(const struct recording *recording)
{
	for (unsigned i = recording->samples->len; i-- > 0;) {
		const struct recorded_sample *sample = recording->samples->pdata[i];
		if (!sample->skipped)
			return sample;
	}
	return NULL;
}

json_t *recording_load_json(const struct recording *recording, const char *name, GError **error)
{
	g_autofree char *path = g_build_filename(recording->folder, name, NULL);
	if (access(path, F_OK) != 0 && errno == ENOENT)
		return json_null();
	return run_json_read(recording->folder, name, error);
}

/* A folder may come from anyone, so its description may name no file outside it. */
static void add_view(struct recording *recording, const char *by, const char *census,
		     const char *history)
{
	if (!by || !census || !history || strchr(census, '/') || strchr(history, '/'))
		return;
	struct recorded_view *view = g_new(struct recorded_view, 1);
	view->by = g_strdup(by);
	view->census_file = g_strdup(census);
	csv_tail_init(&view->history, recording->folder, history, history_columns);
	g_ptr_array_add(recording->views, view);
}

static bool read_description(struct recording *recording, GError **error)
{
	json_t *description = recording_load_json(recording, "run.json", error);
	if (!description)
		return false;
	if (json_is_object(description)) {
		json_decref(recording->description);
		recording->description = description;
	} else {
		json_decref(description);
	}
	return run_json_check_version(recording->folder, recording->description, error);
}

/* The views are settled by the first sample, since each sample has a history for each. */
static void read_views(struct recording *recording)
{
	size_t index;
	json_t *view;
	g_ptr_array_set_size(recording->views, 0);
	json_array_foreach(json_object_get(recording->description, "views"), index, view)
	{
		add_view(recording, json_string_value(json_object_get(view, "by")),
			 json_string_value(json_object_get(view, "census")),
			 json_string_value(json_object_get(view, "history")));
	}
	if (recording->views->len == 0) {
		add_view(recording, "type", "census.csv", "history.csv");
		add_view(recording, "type2", "census2.csv", "history2.csv");
	}
}

static bool read_news(struct recording *recording, GError **error)
{
	if (!read_description(recording, error))
		return false;
	if (recording->last_number == 0)
		read_views(recording);
	return recording_rows_read(recording, error);
}

bool recording_update(struct recording *recording, GError **error)
{
	if (read_news(recording, error))
		return true;
	/* What was read only in part would pass for a smaller heap. */
	struct recording *fresh = recording_create(recording->folder), spoiled = *recording;
	*recording = *fresh;
	*fresh = spoiled;
	recording_destroy(fresh);
	return false;
}

struct recording *recording_open(const char *folder, GError **error)
{
	OWNED(recording) recording = recording_create(folder);
	g_autofree char *description = g_build_filename(folder, "run.json", NULL);
	if (access(folder, R_OK) != 0) {
		error_set_errno(error, "cannot open the run's folder %s", folder);
		return NULL;
	}
	if (access(description, F_OK) != 0 && access(recording->sample_tail.path, F_OK) != 0) {
		error_set(error, ERROR_FAILED,
			  "%s is not a run's folder; name one that attach or run wrote", folder);
		return NULL;
	}
	if (!recording_update(recording, error))
		return NULL;
	if (recording->lacks_rows)
		message_say("the history in %s does not add up to its samples.csv; rows were lost "
			    "or changed, so use the files as they were recorded if you can",
			    folder);
	return g_steal_pointer(&recording);
}

static char *census_path(const struct recording *recording, unsigned view, uint64_t sample)
{
	const char *file = ((struct recorded_view *)recording->views->pdata[view])->census_file;
	return sample ? g_strdup_printf("%s/kept/%" PRIu64 "/%s", recording->folder, sample, file)
		      : g_build_filename(recording->folder, file, NULL);
}

bool recording_has_kept(const struct recording *recording, const struct recorded_sample *sample)
{
	if (!sample->histories || !(sample->pinned || *sample->texts[RECORDED_LABEL]))
		return false;
	g_autofree char *path = census_path(recording, 0, sample->number);
	return access(path, R_OK) == 0;
}

struct census *recording_read_census(const struct recording *recording, unsigned view,
				     uint64_t sample, GError **error)
{
	g_autofree char *path = census_path(recording, view, sample);
	if (access(path, F_OK) == 0)
		return census_file_read(path, error);
	if (sample == 0)
		return census_create();
	error_set(error, ERROR_USAGE, "the census of sample %" PRIu64 " was not kept", sample);
	return NULL;
}

struct census_row recording_sum(const GArray *rows)
{
	struct census_row sum = {0};
	for (unsigned i = 0; i < rows->len; i++)
		census_row_merge(&sum, &g_array_index(rows, struct census_row, i));
	return sum;
}

bool recording_is_census_of(const struct census *census, const GArray *history)
{
	struct census_row whole = census_sum(census), listed = recording_sum(history);
	return whole.total == listed.total && whole.count == listed.count;
}

bool recording_has_ended(const struct recording *recording)
{
	return json_is_object(json_object_get(recording->description, "ended"));
}

struct csv_reader *recording_open_history(const struct recording *recording, GError **error)
{
	if (!recording_latest(recording)) {
		error_set(error, ERROR_SKIPPED, "%s has no census; its samples.csv says why",
			  recording->folder);
		return NULL;
	}
	const struct recorded_view *view = recording->views->pdata[0];
	return csv_reader_open(view->history.path, history_columns,
			       recording_has_ended(recording) ? 0 : CSV_APPENDED, error);
}
