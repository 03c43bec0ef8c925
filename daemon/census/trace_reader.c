#include "census/trace_reader.h"

#include <string.h>

#include "base/cursor.h"

enum {
	MAX_SITE_NUMBER = 1 << 16
};

struct trace_reader {
	trace_visitor *visit;
	void *context;
	GPtrArray *sites; /* by number, with gaps */
	struct trace_item item;
};

static void free_site(void *data)
{
	struct span_site *site = data;
	if (!site)
		return;
	g_free(site->category);
	g_free(site->name);
	g_free(site->unit);
	g_free(site->metadata);
	g_free(site);
}

struct trace_reader *trace_reader_create(trace_visitor *visit, void *context)
{
	struct trace_reader *reader = g_new(struct trace_reader, 1);
	*reader =
		(struct trace_reader){visit,
				      context,
				      g_ptr_array_new_with_free_func(free_site),
				      {.process_name = g_strdup(""), .thread_name = g_strdup("")}};
	return reader;
}

void trace_reader_destroy(struct trace_reader *reader)
{
	g_ptr_array_unref(reader->sites);
	g_free(reader->item.process_name);
	g_free(reader->item.thread_name);
	g_free(reader);
}

static bool read_fixed(struct cursor *body, void *into, size_t size)
{
	const uint8_t *bytes = cursor_take(body, size);
	if (bytes)
		memcpy(into, bytes, size);
	return bytes;
}

static bool read_name(struct cursor *body, char **name)
{
	const char *text = cursor_string(body);
	if (text) {
		g_free(*name);
		*name = g_strdup(text);
	}
	return text;
}

static bool read_site(struct trace_reader *reader, uint32_t number, struct cursor *body)
{
	struct trace_site fixed;
	struct span_site *site = g_new0(struct span_site, 1);
	if (number >= MAX_SITE_NUMBER || !read_fixed(body, &fixed, sizeof(fixed)) ||
	    !read_name(body, &site->category) || !read_name(body, &site->name) ||
	    !read_name(body, &site->unit) || !read_name(body, &site->metadata)) {
		free_site(site);
		return false;
	}
	site->every = MAX(fixed.every, 1);
	site->is_task = fixed.is_task;
	if (number >= reader->sites->len)
		g_ptr_array_set_size(reader->sites, (int)number + 1);
	free_site(reader->sites->pdata[number]);
	reader->sites->pdata[number] = site;
	return true;
}

static bool find_site(struct trace_reader *reader, uint32_t number)
{
	reader->item.site = number < reader->sites->len ? reader->sites->pdata[number] : NULL;
	return reader->item.site;
}

static bool read_body(struct trace_reader *reader, uint32_t subject, struct cursor *body)
{
	struct trace_item *item = &reader->item;
	item->site = NULL;
	switch (item->kind) {
	case TRACE_PROCESS:
		item->pid = subject;
		g_ptr_array_set_size(reader->sites, 0);
		return read_name(body, &item->process_name);
	case TRACE_SITE:
		return read_site(reader, subject, body);
	case TRACE_THREAD:
		item->tid = subject;
		return read_name(body, &item->thread_name);
	case TRACE_SPAN:
	case TRACE_TURN:
	case TRACE_TASK:
	case TRACE_OPEN:
		return find_site(reader, subject) &&
		       read_fixed(body, &item->interval, sizeof(item->interval)) &&
		       (item->interval.begin_ns | item->interval.duration_ns) <= INT64_MAX / 2;
	case TRACE_NOTE:
		item->interval.id = cursor_u64(body);
		return (item->key = cursor_string(body)) && (item->text = cursor_string(body));
	case TRACE_TOTALS:
		return find_site(reader, subject) &&
		       read_fixed(body, &item->totals, sizeof(item->totals));
	case TRACE_LOSSES:
		return read_fixed(body, &item->losses, sizeof(item->losses));
	case TRACE_MARK:
		item->interval.begin_ns = cursor_u64(body);
		return (item->text = cursor_string(body));
	case TRACE_ORIGIN:
		return read_fixed(body, &item->origin_ns, sizeof(item->origin_ns));
	default:
		return true;
	}
}

size_t trace_reader_feed(struct trace_reader *reader, const uint8_t *bytes, size_t size)
{
	size_t done = 0;
	for (struct trace_record record; size - done >= sizeof(record); done += record.size) {
		memcpy(&record, bytes + done, sizeof(record));
		if (record.size < sizeof(record) || record.size % TRACE_ALIGNMENT ||
		    record.size > size - done)
			break;
		struct cursor body =
			cursor_over(bytes + done + sizeof(record), record.size - sizeof(record));
		reader->item.kind = record.kind;
		reader->item.bytes = bytes + done;
		reader->item.size = record.size;
		if (!read_body(reader, record.subject, &body) || body.failed)
			break;
		reader->visit(reader->context, &reader->item);
	}
	return done;
}

bool trace_reader_read_file(struct trace_reader *reader, const char *path, size_t *unread,
			    GError **error)
{
	g_autofree char *bytes = NULL;
	size_t size;
	if (!g_file_get_contents(path, &bytes, &size, NULL))
		return error_set_errno(error, "cannot read %s", path);
	struct cursor file = cursor_over(bytes, size);
	struct trace_header header;
	if (!read_fixed(&file, &header, sizeof(header)) ||
	    memcmp(header.magic, TRACE_MAGIC, sizeof(header.magic)) != 0)
		return error_set(
			error, ERROR_FAILED,
			"%s is not a trace file; name a PROGRAM-PID.trace, or a run's folder",
			path);
	if (header.version != TRACE_VERSION)
		return error_set(
			error, ERROR_FAILED,
			"%s has trace format %u, and this release reads %d; use a newer one", path,
			header.version, TRACE_VERSION);
	*unread = file.left - trace_reader_feed(reader, file.at, file.left);
	return true;
}

void trace_losses_add(struct trace_losses *sum, const struct trace_losses *more)
{
	sum->dropped += more->dropped;
	sum->untimed += more->untimed;
	sum->errors += more->errors;
}
