/*
 * Exports Trace Event JSON, for Perfetto and chrome://tracing. Events are written as the trace is
 * read: spans as slices, tasks as async pairs, marks as instants, and samples as counters.
 */
#include "report/export/export.h"

#include <inttypes.h>
#include <string.h>

#include "census/trace_reader.h"
#include "report/folder/json_out.h"
#include "report/folder/run_reader.h"
#include "report/folder/span_files.h"
#include "report/text/message.h"
#include "report/text/text.h"

struct trace_export {
	GString *out;
	uint32_t pid;
	GHashTable *notes;   /* from the id of a span or task to a JSON object */
	GHashTable *open;    /* from the id of a span that has not ended to its event so far */
	GHashTable *threads; /* that have been named */
	struct trace_losses losses;
	bool is_finished;
};

/* Opens an event. Times are microseconds. */
static void begin_event(struct trace_export *into, char phase, const char *name, uint32_t tid,
			double us)
{
	g_string_append_printf(into->out, "\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"name\":", phase,
			       into->pid, tid);
	json_out_text(into->out, name);
	char time[G_ASCII_DTOSTR_BUF_SIZE];
	g_string_append_printf(into->out, ",\"ts\":%s",
			       g_ascii_formatd(time, sizeof(time), "%.3f", CLAMP(us, 0, 1e18)));
}

/* Takes the arguments over. */
static void end_event(struct trace_export *into, json_t *arguments)
{
	if (json_object_size(arguments)) {
		g_string_append(into->out, ",\"args\":");
		json_out_value(into->out, json_incref(arguments));
	}
	json_decref(arguments);
	g_string_append(into->out, "},");
}

static void add_name(struct trace_export *into, const char *kind, uint32_t tid, const char *name)
{
	begin_event(into, 'M', kind, tid, 0);
	end_event(into, json_pack("{so}", "name", text_to_json(name)));
}

static void add_mark(struct trace_export *into, double us, const char *label)
{
	begin_event(into, 'i', label, into->pid, us);
	g_string_append(into->out, ",\"cat\":\"mark\",\"s\":\"p\"");
	end_event(into, NULL);
}

static void set_argument(json_t *arguments, const char *key, json_t *value)
{
	g_autoptr(GString) valid = g_string_new(NULL);
	text_append_valid(valid, key);
	json_object_set_new(arguments, valid->str, value);
}

static void keep_note(struct trace_export *into, const struct trace_item *item)
{
	void *id = GSIZE_TO_POINTER(item->interval.id);
	if (!g_hash_table_contains(into->notes, id))
		g_hash_table_insert(into->notes, id, json_object());
	set_argument(g_hash_table_lookup(into->notes, id), item->key, text_to_json(item->text));
}

static json_t *take_arguments(struct trace_export *into, const struct trace_item *item)
{
	const struct span_site *site = item->site;
	json_t *arguments = json_object();
	g_auto(GStrv) pairs = g_strsplit(site->metadata, ",", 0);
	for (char **pair = pairs; *pair; pair++) {
		char *value = *pair, *key = strsep(&value, "=");
		set_argument(arguments, g_strstrip(key), text_to_json(value ?: ""));
	}
	if (item->interval.amount)
		set_argument(arguments, *site->unit ? site->unit : "amount",
			     json_integer((json_int_t)MIN(item->interval.amount, INT64_MAX)));
	if (site->every > 1)
		set_argument(arguments, "every", json_integer(site->every));
	void *id = GSIZE_TO_POINTER(item->interval.id);
	json_object_update(arguments, g_hash_table_lookup(into->notes, id));
	if (item->kind != TRACE_OPEN)
		g_hash_table_remove(into->notes, id);
	return arguments;
}

static double microseconds(const struct trace_item *item, uint64_t after_ns)
{
	return (double)(int64_t)(item->interval.begin_ns + after_ns - item->origin_ns) / 1e3;
}

static void begin_interval(struct trace_export *into, char phase, const struct trace_item *item,
			   uint64_t after_ns)
{
	begin_event(into, phase, item->site->name, item->tid, microseconds(item, after_ns));
	g_string_append(into->out, ",\"cat\":");
	json_out_text(into->out, item->site->category);
	if (phase != 'X')
		g_string_append_printf(into->out, ",\"id\":\"0x%" PRIx64 "\"", item->interval.id);
}

static void add_slice(struct trace_export *into, const struct trace_item *item, json_t *arguments)
{
	/* Viewers take no negative times, so what began before the run is cut to it. */
	double early_us = MIN(microseconds(item, 0), 0);
	begin_interval(into, 'X', item, 0);
	g_string_append(into->out, ",\"dur\":");
	json_out_decimal(into->out, MAX((double)item->interval.duration_ns / 1e3 + early_us, 0));
	end_event(into, arguments);
}

/* Keeps the event of a span that is still open, to be written if its end never comes. */
static void keep_open(struct trace_export *into, const struct trace_item *item)
{
	size_t start = into->out->len;
	json_t *arguments = take_arguments(into, item);
	set_argument(arguments, "unfinished", json_true());
	add_slice(into, item, arguments);
	g_hash_table_insert(into->open, GSIZE_TO_POINTER(item->interval.id),
			    g_strdup(into->out->str + start));
	g_string_truncate(into->out, start);
}

static void add_open(void *id G_GNUC_UNUSED, void *event, void *out)
{
	g_string_append(out, event);
}

static void take_item(void *context, const struct trace_item *item)
{
	struct trace_export *into = context;
	into->is_finished = item->kind == TRACE_END;
	if (item->kind == TRACE_PROCESS) {
		into->pid = item->pid;
		add_name(into, "process_name", 0, item->process_name);
	} else if (item->kind == TRACE_THREAD) {
		if (g_hash_table_add(into->threads, GUINT_TO_POINTER(item->tid)))
			add_name(into, "thread_name", item->tid, item->thread_name);
	} else if (item->kind == TRACE_SPAN) {
		g_hash_table_remove(into->open, GSIZE_TO_POINTER(item->interval.id));
		add_slice(into, item, take_arguments(into, item));
	} else if (item->kind == TRACE_OPEN) {
		keep_open(into, item);
	} else if (item->kind == TRACE_TURN) {
		struct short_text id = text_printf("0x%" PRIx64, item->interval.id);
		add_slice(into, item, json_pack("{ss}", "task", id.text));
	} else if (item->kind == TRACE_TASK) {
		begin_interval(into, 'b', item, 0);
		end_event(into, take_arguments(into, item));
		begin_interval(into, 'e', item, item->interval.duration_ns);
		end_event(into, NULL);
	} else if (item->kind == TRACE_NOTE) {
		keep_note(into, item);
	} else if (item->kind == TRACE_MARK) {
		add_mark(into, microseconds(item, 0), item->text);
	} else if (item->kind == TRACE_LOSSES) {
		trace_losses_add(&into->losses, &item->losses);
	}
}

static bool add_spans(struct trace_export *into, const char *path, bool has_end, GError **error)
{
	OWNED(trace_reader) reader = trace_reader_create(take_item, into);
	size_t unread;
	if (!trace_reader_read_file(reader, path, &unread, error))
		return false;
	g_hash_table_foreach(into->open, add_open, into->out);
	if (unread)
		message_say("the last %s of %s are cut short or damaged, and are left out",
			    text_size(unread).text, path);
	else if (has_end && !into->is_finished)
		message_say("%s is unfinished, so it ends with the program's last flush", path);
	uint64_t missing = into->losses.dropped + into->losses.untimed;
	if (missing)
		message_say(
			"the trace lacks %s of the program's events, for which its buffers had no room",
			text_count(missing).text);
	return true;
}

static void add_sample(struct trace_export *into, struct csv_reader *reader)
{
	static const char *const figures[] = {"allocated", "unreachable", "objects", "rss"};
	double us = csv_reader_decimal(reader, csv_reader_column(reader, "seconds")) * 1e6;
	const char *label = csv_reader_text(reader, csv_reader_column(reader, "label"));
	if (*label)
		add_mark(into, us, label);
	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
		int column = csv_reader_column(reader, figures[i]);
		if (!*csv_reader_text(reader, column))
			continue;
		uint64_t value = csv_reader_number(reader, column);
		begin_event(into, 'C', "heap", into->pid, us);
		end_event(into, json_pack("{sI}", figures[i], (json_int_t)MIN(value, INT64_MAX)));
	}
}

/*
 * Adds the rows of samples.csv or marks.csv. It reads the file itself, since the run_reader thins
 * old rows out. A mark reads as a sample with only a label.
 */
static bool add_table(struct trace_export *into, const char *folder, const char *name,
		      GError **error)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return true;
	OWNED(csv_reader)
	reader = csv_reader_open(path, (const char *const[]){"seconds", NULL}, CSV_APPENDED, error);
	while (reader && csv_reader_next(reader))
		add_sample(into, reader);
	return reader && csv_reader_finish(reader, error);
}

static bool add_run(struct trace_export *into, const char *folder, GError **error)
{
	OWNED(run_reader) run = run_reader_open(folder, error);
	if (!run)
		return false;
	json_t *target = json_object_get(run->description, "target");
	into->pid = (uint32_t)json_integer_value(json_object_get(target, "pid"));
	add_name(into, "process_name", 0, json_string_value(json_object_get(target, "name")) ?: "");
	g_autofree char *path = g_build_filename(folder, SPAN_FILES_TRACE, NULL);
	return (!g_file_test(path, G_FILE_TEST_EXISTS) || add_spans(into, path, false, error)) &&
	       add_table(into, folder, "samples.csv", error) &&
	       add_table(into, folder, "marks.csv", error);
}

bool export_trace(GString *out, const char *path, GError **error)
{
	g_autoptr(GHashTable) notes =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref);
	g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) open = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct trace_export into = {.out = out, .notes = notes, .open = open, .threads = threads};
	g_string_append(out, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
	if (!(g_file_test(path, G_FILE_TEST_IS_DIR) ? add_run(&into, path, error)
						    : add_spans(&into, path, true, error)))
		return false;
	json_out_close(out, ']');
	g_string_append(out, "}\n");
	return true;
}
