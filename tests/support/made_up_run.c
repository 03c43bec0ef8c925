#include "tests/support/made_up_run.h"

#include "base/clock.h"

enum {
	OBJECT_SIZE = 48,
	INTERVAL_SECONDS = 10
};

struct run_writer *made_up_run_create(const char *path)
{
	GError *error = NULL;
	const char *const views[] = {"type", "type2", NULL};
	struct run_writer *writer = run_writer_create(path, views, 0, &error);
	g_assert_no_error(error);
	return writer;
}

static struct census *make_census(uint64_t sample, unsigned keys, made_up_total *total)
{
	struct census *census = census_create();
	for (unsigned i = 0; i < keys; i++) {
		g_autofree char *key = g_strdup_printf("std::map<long, shop::Item%u> node", i);
		struct census_row row = {.key = key, .total = total(sample, i), .max = OBJECT_SIZE};
		row.count = row.total / OBJECT_SIZE + 1;
		census_add(census, &row);
	}
	census_sort(census);
	return census;
}

/* The last row of the first process takes what the others leave of RSS. */
static void balance_rows(const struct sample *sample)
{
	GArray *rows = g_array_index(sample->processes, struct process_sample, 0).rows;
	struct memory_row *last = &g_array_index(rows, struct memory_row, rows->len - 1);
	last->resident = sample->memory.rss;
	for (guint i = 0; i + 1 < rows->len; i++)
		last->resident -= g_array_index(rows, struct memory_row, i).resident;
	last->pss = last->resident;
}

void made_up_run_add(struct run_writer *writer, struct sample sample, unsigned keys,
		     made_up_total *total)
{
	for (unsigned i = 0; run_writer_view(writer, i) && sample.status != SAMPLE_SKIPPED; i++) {
		struct census *census = make_census(sample.number, keys, total);
		sample.memory.allocated = census_sum(census).total;
		sample.memory.objects = census_sum(census).count;
		history_add(run_writer_view(writer, i)->history, census);
	}
	sample.memory.rss = sample.memory.allocated + sample.memory.other;
	if (sample.processes)
		balance_rows(&sample);
	sample.realtime_ns = sample.elapsed_ns = sample.number * INTERVAL_SECONDS * NS_PER_SECOND;
	GError *error = NULL;
	if (!run_writer_add_sample(writer, &sample, &error))
		g_assert_no_error(error);
}
