#include "report/folder/recorded_rows.h"

#include <string.h>

#include "report/folder/recorded_memory.h"
#include "report/folder/run_json.h"
#include "report/folder/thinning.h"

enum {
	MAX_PINNED = 40
};

static void clear_row(void *row)
{
	g_ref_string_release((char *)((struct census_row *)row)->key);
}

static void parse_samples(struct run_reader *run, struct csv_reader *reader)
{
	int number_column = csv_reader_column(reader, "sample");
	int texts[RECORDED_TEXTS], figures[RECORDED_FIGURES];
	for (unsigned i = 0; i < RECORDED_TEXTS; i++)
		texts[i] = csv_reader_column(reader, recorded_text_columns[i]);
	for (unsigned i = 0; i < RECORDED_FIGURES; i++)
		figures[i] = csv_reader_column(reader, recorded_figure_columns[i]);

	while (csv_reader_next(reader)) {
		uint64_t number = csv_reader_number(reader, number_column);
		if (number <= run->last_number)
			continue;
		struct recorded_sample *sample = g_new0(struct recorded_sample, 1);
		sample->number = number;
		for (unsigned i = 0; i < RECORDED_TEXTS; i++)
			sample->texts[i] = g_strdup(csv_reader_text(reader, texts[i]));
		for (unsigned i = 0; i < RECORDED_FIGURES; i++) {
			bool timed = i == RECORDED_SECONDS || i == RECORDED_PAUSE_MS ||
				     i == RECORDED_CENSUS_MS;
			sample->figures[i] = timed ? csv_reader_decimal(reader, figures[i])
						   : (double)csv_reader_number(reader, figures[i]);
			sample->is_blank[i] = !*csv_reader_text(reader, figures[i]);
		}
		char *status = sample->texts[RECORDED_STATUS];
		for (char *at = status; *at; at++)
			*at = g_ascii_tolower(*at);
		sample->skipped = strcmp(status, "skipped") == 0;
		sample->partial = strcmp(status, "partial") == 0;
		g_ptr_array_add(run->samples, sample);
		if (!sample->skipped && !sample->partial && strcmp(status, "ok") != 0)
			csv_reader_fail(reader, "the status must be ok, partial or skipped");
		if (sample->is_blank[RECORDED_SECONDS])
			csv_reader_fail(reader, "the sample has no seconds");
	}
}

static void admit_sample(struct run_reader *run, struct recorded_sample *sample)
{
	run->last_number = sample->number;
	run->sample_count++;
	run->skipped_count += sample->skipped;
	run->partial_count += sample->partial;
	if (sample->skipped)
		return;
	sample->pinned = run->pinned_count == 0 ||
			 (*sample->texts[RECORDED_LABEL] && run->pinned_count < MAX_PINNED);
	run->pinned_count += sample->pinned;
	sample->histories = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	for (unsigned i = 0; i < run->views->len; i++) {
		GArray *rows = ARRAY_WITH_CLEAR(struct census_row, clear_row);
		g_ptr_array_add(sample->histories, rows);
	}
}

static bool read_samples(struct run_reader *run, GError **error)
{
	OWNED(csv_reader) reader = NULL;
	if (!csv_tail_read(&run->sample_tail, recorded_run_has_ended(run), NULL, NULL, &reader,
			   error))
		return false;
	if (!reader)
		return true;
	unsigned known = run->samples->len;
	parse_samples(run, reader);
	if (!csv_reader_finish(reader, error)) {
		g_ptr_array_set_size(run->samples, known);
		return false;
	}
	g_ptr_array_sort(run->samples, recorded_run_compare_samples);
	for (unsigned i = known; i < run->samples->len; i++)
		admit_sample(run, run->samples->pdata[i]);
	return true;
}

static bool read_history(struct run_reader *run, unsigned index, uint64_t after, GError **error)
{
	struct recorded_view *view = run->views->pdata[index];
	struct recorded_filter filter = {.run = run, .after = after};
	OWNED(csv_reader) reader = NULL;
	if (!csv_tail_read(&view->history, recorded_run_has_ended(run), recorded_run_judge_row,
			   &filter, &reader, error))
		return false;
	if (!reader)
		return true;
	int number = csv_reader_column(reader, "sample"), key = csv_reader_column(reader, "key");
	int total = csv_reader_column(reader, "total"), count = csv_reader_column(reader, "count");
	int items = csv_reader_column(reader, "items"),
	    guessed = csv_reader_column(reader, "guessed");
	int max = csv_reader_column(reader, "max");
	int unreachable_total = csv_reader_column(reader, "unreachable_total");
	int unreachable_count = csv_reader_column(reader, "unreachable_count");
	int retained = csv_reader_column(reader, "retained");
	while (csv_reader_next(reader)) {
		if (recorded_run_judge_row(&filter, csv_reader_number(reader, number)) != CSV_TAKE)
			continue;
		struct census_row row = {
			.key = g_ref_string_new_intern(csv_reader_text(reader, key)),
			.total = csv_reader_number(reader, total),
			.count = csv_reader_number(reader, count),
			.max = csv_reader_number(reader, max),
			.unreachable_total = csv_reader_number(reader, unreachable_total),
			.unreachable_count = csv_reader_number(reader, unreachable_count),
			.retained = csv_reader_number(reader, retained),
			.items = csv_reader_number(reader, items),
			.guessed = csv_reader_number(reader, guessed),
		};
		g_array_append_val(filter.sample->histories->pdata[index], row);
	}
	return csv_reader_finish(reader, error);
}

static void check_totals(struct run_reader *run, uint64_t after)
{
	if (run_json_is_filtered(run->description))
		return;
	FOR_EACH_POINTER (const struct recorded_sample, sample, run->samples) {
		if (sample->number <= after || !sample->histories)
			continue;
		for (unsigned view = 0; view < sample->histories->len; view++)
			run->lacks_rows |=
				(double)recorded_run_sum(sample->histories->pdata[view]).total !=
				sample->figures[RECORDED_ALLOCATED];
	}
}

static bool read_marks(struct run_reader *run, GError **error)
{
	OWNED(csv_reader) reader = NULL;
	if (!csv_tail_read(&run->mark_tail, recorded_run_has_ended(run), NULL, NULL, &reader,
			   error))
		return false;
	if (!reader)
		return true;
	if (run->mark_tail.from_start) {
		g_ptr_array_set_size(run->marks, 0);
		run->mark_count = 0;
		run->mark_stride = 1;
	}
	int seconds = csv_reader_column(reader, "seconds");
	int label = csv_reader_column(reader, "label");
	while (csv_reader_next(reader)) {
		if (run->mark_count++ % run->mark_stride != 0)
			continue;
		struct recorded_mark *mark = g_new(struct recorded_mark, 1);
		mark->seconds = csv_reader_decimal(reader, seconds);
		mark->label = g_strdup(csv_reader_text(reader, label));
		g_ptr_array_add(run->marks, mark);
		thinning_limit_marks(run);
	}
	return csv_reader_finish(reader, error);
}

bool recorded_rows_read(struct run_reader *run, GError **error)
{
	uint64_t known = run->last_number;
	if (!read_samples(run, error))
		return false;
	if (run->last_number > known) {
		/* Thinning first spares reading the rows that would go anyway. */
		thinning_limit_samples(run);
		for (unsigned i = 0; i < run->views->len; i++) {
			if (!read_history(run, i, known, error))
				return false;
		}
		if (!recorded_memory_read(run, known, error))
			return false;
		check_totals(run, known);
		thinning_limit_samples(run);
	}
	return read_marks(run, error);
}
