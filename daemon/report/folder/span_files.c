#include "report/folder/span_files.h"

#include <inttypes.h>
#include <string.h>

#include "census/span_totals.h"
#include "report/csv/csv.h"
#include "report/folder/json_out.h"
#include "report/text/message.h"
#include "report/text/text.h"

#define HEADER                                                                                     \
	"sample,thread,category,name,count,self_ms,total_ms,wall_ms,min_ms,max_ms,"                \
	"kind,estimated,amount,unit,per_second,thread_name\n"

enum {
	SPAN_FILES_SUMMARY_VERSION = 1,
	LISTED_SITES = 500,
	DRAWN_SITES = 24,
};

struct span_files {
	struct run_writer *writer;
	struct trace_reader *reader;
	struct span_totals *totals;
	GString *unwritten; /* records for spans.trace */
	uint64_t trace_size, origin_ns;
	bool has_news, is_trace_broken;
};

static void take_item(void *context, const struct trace_item *item)
{
	struct span_files *files = context;
	span_totals_add(files->totals, item);
	bool is_context = item->kind == TRACE_PROCESS || item->kind == TRACE_SITE ||
			  item->kind == TRACE_ORIGIN;
	if (is_context || files->trace_size < TRACE_MAX_EVENT_BYTES)
		g_string_append_len(files->unwritten, item->bytes, (gssize)item->size);
	else
		message_say_once(SPAN_FILES_TRACE " has reached %s and gets no more events; "
						  "spans.csv and the page go on",
				 text_size(TRACE_MAX_EVENT_BYTES).text);
}

struct span_files *span_files_create(struct run_writer *writer)
{
	struct span_files *files = g_new0(struct span_files, 1);
	files->writer = writer;
	files->reader = trace_reader_create(take_item, files);
	files->totals = span_totals_create();
	struct trace_header header = {.version = TRACE_VERSION};
	memcpy(header.magic, TRACE_MAGIC, sizeof(header.magic));
	files->unwritten = g_string_new_len((const char *)&header, sizeof(header));
	return files;
}

void span_files_destroy(struct span_files *files)
{
	trace_reader_destroy(files->reader);
	span_totals_destroy(files->totals);
	g_string_free(files->unwritten, TRUE);
	g_free(files);
}

/* Later records depend on earlier ones, so after a failure the file stays as it is. */
static void write_trace(struct span_files *files)
{
	g_autoptr(GError) error = NULL;
	if (!files->is_trace_broken && files->unwritten->len &&
	    !run_writer_append(files->writer, SPAN_FILES_TRACE, "", files->unwritten, &error)) {
		message_say(SPAN_FILES_TRACE " ends here: %s", error->message);
		files->is_trace_broken = true;
	}
	files->trace_size += files->unwritten->len;
	g_string_truncate(files->unwritten, 0);
}

void span_files_add(struct span_files *files, const uint8_t *records, size_t size,
		    uint64_t origin_ns)
{
	struct {
		struct trace_record record;
		uint64_t ns;
	} origin = {{.kind = TRACE_ORIGIN, .size = sizeof(origin)}, origin_ns};
	if (origin_ns != files->origin_ns)
		trace_reader_feed(files->reader, (const uint8_t *)&origin, sizeof(origin));
	files->origin_ns = origin_ns;
	files->has_news = true;
	if (trace_reader_feed(files->reader, records, size) < size)
		message_say_once("some of the program's spans came damaged, and are in no total");
	write_trace(files);
}

/* To the nanosecond, as a span may take only a few. */
static void append_milliseconds(GString *out, uint64_t ns)
{
	g_string_append_printf(out, "%" PRIu64 ".%06" PRIu64 ",", ns / NS_PER_MS, ns % NS_PER_MS);
}

static void append_figures(GString *out, const struct trace_totals *totals)
{
	csv_add_number(out, totals->count);
	append_milliseconds(out, totals->self_ns);
	append_milliseconds(out, totals->total_ns);
	append_milliseconds(out, totals->wall_ns);
	if (!totals->count) {
		g_string_append(out, ",,");
		return;
	}
	append_milliseconds(out, totals->min_ns);
	append_milliseconds(out, totals->max_ns);
}

static void append_row(GString *out, uint64_t sample, const struct span_row *row)
{
	const struct trace_totals *totals = &row->totals;
	csv_add_number(out, sample);
	csv_add_number(out, row->tid);
	csv_add_text(out, row->site->category);
	csv_add_text(out, row->site->name);
	append_figures(out, totals);
	csv_add_text(out, row->site->is_task ? "task" : "span");
	csv_add_number(out, totals->is_estimate != 0);
	csv_add_number(out, totals->amount);
	csv_add_text(out, row->site->unit);
	char rate[G_ASCII_DTOSTR_BUF_SIZE] = "";
	if (totals->amount && totals->total_ns)
		g_ascii_formatd(rate, sizeof(rate), "%.3f",
				(double)totals->amount * 1e9 / (double)totals->total_ns);
	g_string_append_printf(out, "%s,", rate);
	csv_add_text(out, row->thread_name);
	csv_end_row(out);
}

static void append_bursts(GString *out, const GArray *bursts)
{
	FOR_EACH_IN (const struct span_burst, burst, bursts)
		g_string_append_printf(out, "[%" PRId64 ",%" PRId64 ",%" PRIu64 ",%" PRIu64 "],",
				       burst->begin_ns / 1000, burst->end_ns / 1000,
				       burst->busy_ns / 1000, burst->calls);
}

static void append_site(GString *out, const struct span_summary *site, bool is_drawn)
{
	const struct trace_totals *totals = &site->totals;
	json_out_value(
		out,
		json_pack("{so so so ss sb sf sf sf sf sf sf sf}", "category",
			  text_to_json(site->category), "name", text_to_json(site->name), "unit",
			  text_to_json(site->unit), "kind", site->is_task ? "task" : "span",
			  "estimated", totals->is_estimate != 0, "count", (double)totals->count,
			  "amount", (double)totals->amount, "self_ms",
			  (double)totals->self_ns / 1e6, "total_ms", (double)totals->total_ns / 1e6,
			  "wall_ms", (double)totals->wall_ns / 1e6, "min_ms",
			  (double)totals->min_ns / 1e6, "max_ms", (double)totals->max_ns / 1e6));
	g_string_append(g_string_truncate(out, out->len - 1), ",\"bursts\":[");
	if (is_drawn)
		append_bursts(out, site->bursts);
	json_out_close(out, ']');
	g_string_append(out, "},");
}

static void append_summary(GString *out, const struct span_totals *totals)
{
	g_string_append_printf(out,
			       "{\"format_version\":%d,\"dropped\":%" PRIu64 ",\"untimed\":%" PRIu64
			       ",\"errors\":%" PRIu64 ",\"site_count\":%u,\"sites\":[",
			       SPAN_FILES_SUMMARY_VERSION, MIN(totals->losses.dropped, INT64_MAX),
			       MIN(totals->losses.untimed, INT64_MAX),
			       MIN(totals->losses.errors, INT64_MAX), totals->sites->len);
	for (unsigned i = 0; i < MIN(totals->sites->len, LISTED_SITES); i++)
		append_site(out, totals->sites->pdata[i], i < DRAWN_SITES);
	json_out_close(out, ']');
	g_string_append(out, "}\n");
}

static void say_losses(const struct trace_losses *losses)
{
	if (losses->dropped)
		message_say_once(
			"some spans came too fast to be drawn, though the totals have them; "
			"give busy sites .every or .min_us");
	if (losses->untimed)
		message_say_once(
			"some spans or tasks passed a limit of the recorder, and are in no "
			"total; " SPAN_FILES_SUMMARY " counts them as untimed");
	if (losses->errors)
		message_say_once(
			"the program ended spans or tasks that were not open; " SPAN_FILES_SUMMARY
			" counts them as errors");
}

void span_files_end_sample(struct span_files *files, uint64_t sample)
{
	if (!files->has_news)
		return;
	g_autoptr(GString) rows = g_string_new(NULL);
	g_autoptr(GString) summary = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	span_totals_sort(files->totals);
	for (unsigned i = 0; i < files->totals->rows->len; i++)
		append_row(rows, sample, files->totals->rows->pdata[i]);
	append_summary(summary, files->totals);
	say_losses(&files->totals->losses);
	if (!run_writer_replace(files->writer, SPAN_FILES_SUMMARY, summary, &error) ||
	    !run_writer_append(files->writer, "spans.csv", HEADER, rows, &error)) {
		message_say_once("spans wait for a later sample: %s", error->message);
		return;
	}
	span_totals_begin_sample(files->totals);
	files->has_news = false;
}
