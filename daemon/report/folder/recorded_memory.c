#include "report/folder/recorded_memory.h"

#include "census/history.h"
#include "report/folder/memory_file.h"
#include "report/folder/sample_file.h"
#include "report/text/message.h"

enum {
	MAX_SAMPLE_ROWS = 40,
	MAX_PROCESS_ROWS = 10,
};

static const char *const process_columns[] = {"sample", "pid", "name", "rss", NULL};
static const char *const memory_columns[] = {"sample", "pid", "part", "key", "resident", NULL};

void recorded_memory_init(struct run_reader *run)
{
	csv_tail_init(&run->process_tail, run->folder, PROCESSES_FILE, process_columns);
	csv_tail_init(&run->memory_tail, run->folder, MEMORY_FILE, memory_columns);
}

void recorded_memory_release(struct run_reader *run)
{
	csv_tail_release(&run->process_tail);
	csv_tail_release(&run->memory_tail);
}

static void clear_process(void *data)
{
	struct recorded_process *process = data;
	g_free(process->name);
	g_free(process->status);
	g_free(process->reason);
	g_array_unref(process->rows);
}

static uint64_t number_in(struct csv_reader *reader, const char *column)
{
	return csv_reader_number(reader, csv_reader_column(reader, column));
}

static char *text_in(const struct csv_reader *reader, const char *column)
{
	return g_strdup(csv_reader_text(reader, csv_reader_column(reader, column)));
}

static void take_process(struct recorded_sample *sample, struct csv_reader *reader)
{
	struct recorded_process process = {
		.pid = number_in(reader, "pid"),
		.name = text_in(reader, "name"),
		.status = g_ascii_strdown(
			csv_reader_text(reader, csv_reader_column(reader, "status")), -1),
		.reason = text_in(reader, "reason"),
		.objects = number_in(reader, "objects"),
		.allocated = number_in(reader, "allocated"),
		.rss = number_in(reader, "rss"),
		.pss = number_in(reader, "pss"),
		.rows = memory_rows_create(),
	};
	if (!sample->processes)
		sample->processes = ARRAY_WITH_CLEAR(struct recorded_process, clear_process);
	g_array_append_val(sample->processes, process);
}

static void take_memory_row(struct recorded_sample *sample, struct csv_reader *reader)
{
	struct memory_row row = memory_file_read_row(reader);
	if (!sample->memory)
		sample->memory = memory_rows_create();
	g_array_append_val(sample->memory, row);
	if (!sample->processes)
		return;
	uint64_t pid = number_in(reader, "pid");
	FOR_EACH_IN (struct recorded_process, process, sample->processes) {
		if (process->pid == pid) {
			row.key = g_strdup(row.key);
			g_array_append_val(process->rows, row);
			return;
		}
	}
}

static bool read_rows(struct run_reader *run, struct csv_tail *tail, uint64_t after,
		      void (*take)(struct recorded_sample *, struct csv_reader *), GError **error)
{
	struct recorded_filter filter = {.run = run, .after = after};
	OWNED(csv_reader) reader = NULL;
	if (!csv_tail_read(tail, recorded_run_has_ended(run), recorded_run_judge_row, &filter,
			   &reader, error))
		return false;
	if (!reader)
		return true;
	while (csv_reader_next(reader))
		if (recorded_run_judge_row(&filter, number_in(reader, "sample")) == CSV_TAKE)
			take(filter.sample, reader);
	return csv_reader_finish(reader, error);
}

/* Replaces the rows by one for each part and key. */
static void join(GArray **rows)
{
	g_autoptr(GArray) apart = *rows;
	*rows = memory_rows_create();
	memory_rows_add(*rows, apart);
}

static int compare_costs(const void *left, const void *right)
{
	return ORDER(memory_row_cost(right, true), memory_row_cost(left, true));
}

static void keep_largest(GArray **rows, unsigned limit)
{
	join(rows);
	if ((*rows)->len <= limit)
		return;
	g_array_sort(*rows, compare_costs);
	for (unsigned i = limit; i < (*rows)->len; i++) {
		struct memory_row *row = &g_array_index(*rows, struct memory_row, i);
		g_free(row->key);
		row->key = g_strdup(HISTORY_OTHER_KEY);
	}
	join(rows);
}

static char *find_loss(const struct run_reader *run, const struct recorded_sample *sample)
{
	/* An earlier release recorded neither this column nor the two files. */
	if (!sample->histories || sample->is_blank[RECORDED_PROCESSES])
		return NULL;
	char *loss = memory_file_find_loss(run->folder, sample->memory, sample->number,
					   (uint64_t)sample->figures[RECORDED_RSS]);
	if (loss || !recorded_run_is_of_service(run))
		return loss;
	uint64_t allocated = 0;
	for (guint i = 0; sample->processes && i < sample->processes->len; i++)
		allocated += g_array_index(sample->processes, struct recorded_process, i).allocated;
	if (allocated == (uint64_t)sample->figures[RECORDED_ALLOCATED])
		return NULL;
	return g_strdup_printf("%s/" PROCESSES_FILE
			       " does not add up to samples.csv in sample %" G_GUINT64_FORMAT
			       "; rows were lost or changed",
			       run->folder, sample->number);
}

static void warn_of_loss(const struct run_reader *run, uint64_t after)
{
	FOR_EACH_POINTER (const struct recorded_sample, sample, run->samples) {
		g_autofree char *loss = sample->number > after ? find_loss(run, sample) : NULL;
		if (loss) {
			message_say_once("%s", loss);
			return;
		}
	}
}

bool recorded_memory_read(struct run_reader *run, uint64_t after, GError **error)
{
	/* The one process of any other run would only repeat its samples. */
	if (recorded_run_is_of_service(run) &&
	    !read_rows(run, &run->process_tail, after, take_process, error))
		return false;
	if (!read_rows(run, &run->memory_tail, after, take_memory_row, error))
		return false;
	warn_of_loss(run, after);
	FOR_EACH_POINTER (struct recorded_sample, sample, run->samples) {
		if (sample->number <= after || !sample->memory)
			continue;
		keep_largest(&sample->memory, MAX_SAMPLE_ROWS);
		if (sample->processes)
			FOR_EACH_IN (struct recorded_process, process, sample->processes)
				keep_largest(&process->rows, MAX_PROCESS_ROWS);
	}
	return true;
}
