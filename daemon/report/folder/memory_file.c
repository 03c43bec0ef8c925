#include "report/folder/memory_file.h"

#include "report/csv/csv.h"
#include "report/csv/csv_reader.h"
#include "report/text/text.h"

static void add_cells(GString *out, const struct memory_row *row, bool has_pss)
{
	csv_add_text(out, memory_part_names[row->part]);
	csv_add_text(out, row->key);
	csv_add_number(out, row->resident);
	csv_add_text(out, has_pss ? text_printf("%" G_GUINT64_FORMAT, row->pss).text : NULL);
	csv_add_text(out, has_pss ? text_printf("%" G_GUINT64_FORMAT, row->swapped).text : NULL);
	csv_add_number(out, row->count);
	csv_end_row(out);
}

void memory_file_append_rows(GString *out, const GArray *rows, bool has_pss)
{
	FOR_EACH_IN (const struct memory_row, row, rows)
		add_cells(out, row, has_pss);
}

void memory_file_append_sample(GString *out, const struct sample *sample)
{
	FOR_EACH_IN (const struct process_sample, process, sample->processes)
		FOR_EACH_IN (const struct memory_row, row, process->rows) {
			csv_add_number(out, sample->number);
			csv_add_seconds(out, sample->elapsed_ns);
			csv_add_number(out, process->pid);
			add_cells(out, row, process->memory.pss);
		}
}

json_t *memory_file_to_json(const GArray *rows, bool has_pss)
{
	json_t *list = json_array();
	FOR_EACH_IN (const struct memory_row, row, rows)
		json_array_append_new(
			list,
			json_pack("{ss so sI so? so? sI}", "part", memory_part_names[row->part],
				  "key", text_to_json(row->key), "resident",
				  (json_int_t)row->resident, "pss",
				  has_pss ? json_integer((json_int_t)row->pss) : NULL, "swapped",
				  has_pss ? json_integer((json_int_t)row->swapped) : NULL, "count",
				  (json_int_t)row->count));
	return list;
}

struct memory_row memory_file_read_row(struct csv_reader *reader)
{
	const char *part = csv_reader_text(reader, csv_reader_column(reader, "part"));
	struct memory_row row = {
		0,
		g_strdup(csv_reader_text(reader, csv_reader_column(reader, "key"))),
		csv_reader_number(reader, csv_reader_column(reader, "resident")),
		csv_reader_number(reader, csv_reader_column(reader, "pss")),
		csv_reader_number(reader, csv_reader_column(reader, "swapped")),
		csv_reader_number(reader, csv_reader_column(reader, "count"))};
	/* A part that only a later release knows is unexplained here. */
	while (row.part < PART_UNEXPLAINED &&
	       g_ascii_strcasecmp(part, memory_part_names[row.part]) != 0)
		row.part++;
	return row;
}

GArray *memory_file_read(const char *folder, uint64_t sample, bool has_ended, GError **error)
{
	static const char *const required[] = {"sample",   "part",    "key",
					       "resident", "swapped", NULL};
	g_autofree char *path = g_build_filename(folder, MEMORY_FILE, NULL);
	OWNED(csv_reader)
	reader = csv_reader_open(path, required, has_ended ? 0 : CSV_APPENDED, error);
	if (!reader)
		return NULL;
	g_autoptr(GArray) rows = memory_rows_create();
	for (int column = csv_reader_column(reader, "sample"); csv_reader_next(reader);) {
		if (csv_reader_number(reader, column) != sample)
			continue;
		struct memory_row row = memory_file_read_row(reader);
		g_array_append_val(rows, row);
		/* A gate must know whether the row is one of files. */
		const char *part = csv_reader_text(reader, csv_reader_column(reader, "part"));
		if (g_ascii_strcasecmp(part, memory_part_names[row.part]) != 0)
			csv_reader_fail(
				reader,
				"\"%.40s\" is not a part of the memory; use the file as heapcensus wrote it",
				part);
	}
	if (!csv_reader_finish(reader, error))
		return NULL;
	GArray *sum = memory_rows_create();
	memory_rows_add(sum, rows);
	return sum;
}

char *memory_file_find_loss(const char *folder, const GArray *rows, uint64_t sample, uint64_t rss)
{
	uint64_t sum = 0;
	for (guint i = 0; rows && i < rows->len; i++)
		sum += g_array_index(rows, struct memory_row, i).resident;
	if (!rss || sum == rss)
		return NULL;
	return g_strdup_printf("%s/" MEMORY_FILE
			       " has %s resident bytes in sample %" G_GUINT64_FORMAT
			       ", but samples.csv says %s; rows were lost or changed",
			       folder, text_count(sum).text, sample, text_count(rss).text);
}
