#include "report/folder/recorded_run.h"

const char *const recorded_text_columns[] = {"time", "label", "status", "reason", "method"};
const char *const recorded_figure_columns[] = {"seconds",
					       "rss",
					       "pause_ms",
					       "census_ms",
					       "objects",
					       "allocated",
					       "unreachable",
					       "not_resident",
					       "allocator_free",
					       "allocator_overhead",
					       "unexplained",
					       "other",
					       "free_returnable",
					       "free_pinned",
					       "pss",
					       "processes",
					       "threads",
					       "mappings",
					       "unreachable_not_resident"};

bool recorded_run_has_ended(const struct run_reader *run)
{
	return json_is_object(json_object_get(run->description, "ended"));
}

bool recorded_run_is_of_service(const struct run_reader *run)
{
	return json_is_true(
		json_object_get(json_object_get(run->description, "target"), "service"));
}

void recorded_run_drop_rows(struct recorded_sample *sample)
{
	g_clear_pointer(&sample->histories, g_ptr_array_unref);
	g_clear_pointer(&sample->memory, g_array_unref);
	g_clear_pointer(&sample->processes, g_array_unref);
}

enum csv_verdict recorded_run_judge_row(void *context, uint64_t number)
{
	struct recorded_filter *filter = context;
	struct run_reader *run = filter->run;
	if (number > run->last_number) {
		run->lacks_rows |= recorded_run_has_ended(run);
		return CSV_LATER;
	}
	if (number != filter->number) {
		filter->number = number;
		filter->sample = recorded_run_find_sample(run, number);
		/* Until samples are thinned, each that a history has must be there. */
		run->lacks_rows |= !filter->sample && run->sample_stride == 1;
	}
	bool wanted = number > filter->after && filter->sample && filter->sample->histories;
	return wanted ? CSV_TAKE : CSV_SKIP;
}

struct census_row recorded_run_sum(const GArray *rows)
{
	struct census_row sum = {0};
	for (unsigned i = 0; i < rows->len; i++)
		census_row_merge(&sum, &g_array_index(rows, struct census_row, i));
	return sum;
}

int recorded_run_compare_samples(const void *a, const void *b)
{
	const struct recorded_sample *const *left = a, *const *right = b;
	return ORDER((*left)->number, (*right)->number);
}

int recorded_run_find_view(const struct run_reader *run, const char *by)
{
	for (unsigned i = 0; i < run->views->len; i++) {
		const struct recorded_view *view = run->views->pdata[i];
		if (strcmp(view->by, by) == 0)
			return i;
	}
	return -1;
}

struct recorded_sample *recorded_run_find_sample(const struct run_reader *run, uint64_t number)
{
	const GPtrArray *samples = run->samples;
	const struct recorded_sample *wanted = &(struct recorded_sample){.number = number};
	if (samples->len == 0)
		return NULL;
	void **found = bsearch(&wanted, samples->pdata, samples->len, sizeof(void *),
			       recorded_run_compare_samples);
	return found ? *found : NULL;
}

const struct recorded_sample *recorded_run_latest(const struct run_reader *run)
{
	for (unsigned i = run->samples->len; i-- > 0;) {
		const struct recorded_sample *sample = run->samples->pdata[i];
		if (!sample->skipped)
			return sample;
	}
	return NULL;
}
