#include "report/folder/run_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "report/folder/census_file.h"
#include "report/folder/recorded_memory.h"
#include "report/folder/recorded_rows.h"
#include "report/folder/run_json.h"
#include "report/text/message.h"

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
	recorded_run_drop_rows(sample);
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

struct run_reader *run_reader_create(const char *folder)
{
	struct run_reader *run = g_new(struct run_reader, 1);
	*run = (struct run_reader){
		.folder = g_strdup(folder),
		.description = json_object(),
		.views = g_ptr_array_new_with_free_func(free_view),
		.samples = g_ptr_array_new_with_free_func(free_sample),
		.marks = g_ptr_array_new_with_free_func(free_mark),
		.sample_stride = 1,
		.history_stride = 1,
		.mark_stride = 1,
	};
	csv_tail_init(&run->sample_tail, folder, "samples.csv", sample_columns);
	csv_tail_init(&run->mark_tail, folder, "marks.csv", mark_columns);
	recorded_memory_init(run);
	return run;
}

void run_reader_destroy(struct run_reader *run)
{
	csv_tail_release(&run->sample_tail);
	csv_tail_release(&run->mark_tail);
	recorded_memory_release(run);
	g_ptr_array_unref(run->marks);
	g_ptr_array_unref(run->samples);
	g_ptr_array_unref(run->views);
	json_decref(run->description);
	g_free(run->folder);
	g_free(run);
}

json_t *run_reader_load_json(const struct run_reader *run, const char *name, GError **error)
{
	g_autofree char *path = g_build_filename(run->folder, name, NULL);
	if (access(path, F_OK) != 0 && errno == ENOENT)
		return json_null();
	return run_json_read(run->folder, name, error);
}

/* A folder may come from anyone, so its description may name no file outside it. */
static void add_view(struct run_reader *run, const char *by, const char *census,
		     const char *history)
{
	if (!by || !census || !history || strchr(census, '/') || strchr(history, '/'))
		return;
	struct recorded_view *view = g_new(struct recorded_view, 1);
	view->by = g_strdup(by);
	view->census_file = g_strdup(census);
	csv_tail_init(&view->history, run->folder, history, history_columns);
	g_ptr_array_add(run->views, view);
}

static void forget_all(struct run_reader *run)
{
	struct run_reader *fresh = run_reader_create(run->folder), old = *run;
	*run = *fresh;
	*fresh = old;
	run_reader_destroy(fresh);
}

static bool read_description(struct run_reader *run, GError **error)
{
	json_t *description = run_reader_load_json(run, "run.json", error);
	if (!description)
		return false;
	if (json_is_object(description)) {
		/* The folder was removed, and another run took its name. */
		json_t *started = json_object_get(run->description, "started");
		if (started && !json_equal(started, json_object_get(description, "started")))
			forget_all(run);
		json_decref(run->description);
		run->description = description;
	} else {
		json_decref(description);
	}
	return run_json_check_version(run->folder, run->description, error);
}

/* The views are settled by the first sample, since each sample has a history for each. */
static void read_views(struct run_reader *run)
{
	size_t index;
	json_t *view;
	g_ptr_array_set_size(run->views, 0);
	json_array_foreach(json_object_get(run->description, "views"), index, view)
	{
		add_view(run, json_string_value(json_object_get(view, "by")),
			 json_string_value(json_object_get(view, "census")),
			 json_string_value(json_object_get(view, "history")));
	}
	if (run->views->len == 0) {
		add_view(run, "type", "census.csv", "history.csv");
		add_view(run, "type2", "census2.csv", "history2.csv");
	}
}

static bool read_news(struct run_reader *run, GError **error)
{
	if (!read_description(run, error))
		return false;
	if (run->last_number == 0)
		read_views(run);
	return recorded_rows_read(run, error);
}

bool run_reader_update(struct run_reader *run, GError **error)
{
	if (read_news(run, error))
		return true;
	/* Start again from empty: a half-read sample would look like a smaller heap. */
	forget_all(run);
	return false;
}

/* `number` is 0 for the latest. A census that cannot be read says so when it is used. */
static bool contradicts_history(const struct run_reader *run, const struct recorded_sample *sample,
				uint64_t number)
{
	for (unsigned view = 0; view < run->views->len; view++) {
		OWNED(census) census = run_reader_read_census(run, view, number, NULL);
		if (census && !run_reader_is_census_of(census, sample->histories->pdata[view]))
			return true;
	}
	return false;
}

/* Sets `lacks_rows` if a whole census in the folder does not add up to its sample's history. */
static void check_censuses(struct run_reader *run)
{
	FOR_EACH_POINTER (const struct recorded_sample, sample, run->samples)
		if (sample->pinned)
			run->lacks_rows |= contradicts_history(run, sample, sample->number);
	/* Until the end, census.csv may be a sample ahead. */
	const struct recorded_sample *latest = recorded_run_latest(run);
	if (latest && recorded_run_has_ended(run))
		run->lacks_rows |= contradicts_history(run, latest, 0);
}

struct run_reader *run_reader_open(const char *folder, GError **error)
{
	OWNED(run_reader) run = run_reader_create(folder);
	g_autofree char *description = g_build_filename(folder, "run.json", NULL);
	if (access(folder, R_OK) != 0) {
		error_set_errno(error, "cannot open the run's folder %s", folder);
		return NULL;
	}
	if (access(description, F_OK) != 0 && access(run->sample_tail.path, F_OK) != 0) {
		error_set(error, ERROR_FAILED,
			  "%s is not a run's folder; name one that attach or run wrote", folder);
		return NULL;
	}
	if (!run_reader_update(run, error))
		return NULL;
	check_censuses(run);
	if (run->lacks_rows)
		message_say(
			"the history in %s does not add up to its samples.csv or its censuses; rows "
			"were lost or changed, so use the files as they were recorded if you can",
			folder);
	return g_steal_pointer(&run);
}

static char *census_path(const struct run_reader *run, unsigned view, uint64_t sample)
{
	const char *file = ((struct recorded_view *)run->views->pdata[view])->census_file;
	return sample ? g_strdup_printf("%s/kept/%" PRIu64 "/%s", run->folder, sample, file)
		      : g_build_filename(run->folder, file, NULL);
}

bool run_reader_has_kept(const struct run_reader *run, const struct recorded_sample *sample)
{
	if (!sample->histories || !(sample->pinned || *sample->texts[RECORDED_LABEL]))
		return false;
	g_autofree char *path = census_path(run, 0, sample->number);
	return access(path, R_OK) == 0;
}

struct census *run_reader_read_census(const struct run_reader *run, unsigned view, uint64_t sample,
				      GError **error)
{
	g_autofree char *path = census_path(run, view, sample);
	if (access(path, F_OK) == 0)
		return census_file_read(path, error);
	if (sample == 0)
		return census_create();
	error_set(error, ERROR_USAGE, "the census of sample %" PRIu64 " was not kept", sample);
	return NULL;
}

bool run_reader_is_census_of(const struct census *census, const GArray *history)
{
	struct census_row whole = census_sum(census), listed = recorded_run_sum(history);
	return whole.total == listed.total && whole.count == listed.count;
}

struct csv_reader *run_reader_open_history(const struct run_reader *run, GError **error)
{
	if (!recorded_run_latest(run)) {
		error_set(error, ERROR_SKIPPED, "%s has no census; its samples.csv says why",
			  run->folder);
		return NULL;
	}
	const struct recorded_view *view = run->views->pdata[0];
	return csv_reader_open(view->history.path, history_columns,
			       recorded_run_has_ended(run) ? 0 : CSV_APPENDED, error);
}
