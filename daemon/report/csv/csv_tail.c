#include "report/csv/csv_tail.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
	CHUNK_SIZE = 256 * 1024
};

struct scan {
	struct csv_tail *tail;
	csv_tail_filter *filter;
	void *context;
	GString *rows;
	bool deferred; /* a row was left for later, so the offset stays there */
};

void csv_tail_init(struct csv_tail *tail, const char *folder, const char *name,
		   const char *const *required)
{
	*tail = (struct csv_tail){
		.path = g_build_filename(folder, name, NULL),
		.required = required,
		.header = g_string_new(NULL),
	};
}

void csv_tail_release(struct csv_tail *tail)
{
	g_free(tail->path);
	g_string_free(tail->header, TRUE);
}

/* Just past the first line end that is not inside quotes, or NULL. */
static const char *find_row_end(const char *at, const char *end)
{
	bool quoted = false;
	const char *line_end;
	while ((line_end = memchr(at, '\n', end - at))) {
		for (; (at = memchr(at, '"', line_end - at)); at++)
			quoted = !quoted;
		at = line_end + 1;
		if (!quoted)
			return at;
	}
	return NULL;
}

static enum csv_verdict judge_row(const struct scan *scan, const char *row)
{
	uint64_t number = 0;
	const char *at = row;
	for (; g_ascii_isdigit(*at); at++)
		number = number * 10 + (*at - '0');
	if (!scan->filter || at == row || *at != ',')
		return CSV_TAKE;
	return scan->filter(scan->context, number);
}

static void take_row(struct scan *scan, const char *row, size_t size)
{
	enum csv_verdict verdict = judge_row(scan, row);
	if (verdict == CSV_TAKE)
		g_string_append_len(scan->rows, row, size);
	else /* a blank line keeps the line numbers in messages right */
		g_string_append(scan->rows, "\r\n");
	scan->deferred |= verdict == CSV_LATER;
	if (!scan->deferred)
		scan->tail->offset += size;
}

static ssize_t append_chunk(int fd, uint64_t offset, GString *text)
{
	size_t had = text->len;
	g_string_set_size(text, had + CHUNK_SIZE);
	ssize_t got = pread(fd, text->str + had, CHUNK_SIZE, offset);
	g_string_set_size(text, had + MAX(got, 0));
	return got;
}

static bool scan_rows(struct scan *scan, int fd, bool finished)
{
	g_autoptr(GString) pending = g_string_new(NULL);
	uint64_t position = scan->tail->offset;
	ssize_t got;
	while ((got = append_chunk(fd, position, pending)) > 0) {
		position += got;
		const char *row = pending->str, *next;
		for (; (next = find_row_end(row, pending->str + pending->len)); row = next)
			take_row(scan, row, next - row);
		g_string_erase(pending, 0, row - pending->str);
	}
	if (finished && pending->len > 0) {
		take_row(scan, pending->str, pending->len);
		g_string_append_c(scan->rows, '\n');
	}
	return got == 0;
}

/* Keeps the header if the file begins as ours do. Returns the size of what it looked at. */
static ssize_t read_header(struct csv_tail *tail, int fd)
{
	g_autoptr(GString) start = g_string_new(NULL);
	g_autofree char *prefix = g_strconcat(tail->required[0], ",", NULL);
	ssize_t got = append_chunk(fd, 0, start);
	size_t length = strcspn(start->str, "\r\n");
	length += start->str[length] == '\r';
	if (g_str_has_prefix(start->str, prefix) && start->str[length] == '\n') {
		g_string_append_len(tail->header, start->str, length + 1);
		tail->offset = tail->header->len;
	}
	return got;
}

static bool open_rows(struct scan *scan, int fd, bool finished, struct csv_reader **reader,
		      GError **error)
{
	struct csv_tail *tail = scan->tail;
	tail->from_start = tail->header->len == 0;
	if (tail->from_start && read_header(tail, fd) == 0)
		return true;
	if (tail->header->len == 0) {
		*reader = csv_reader_open(tail->path, tail->required, finished ? 0 : CSV_APPENDED,
					  error);
		return *reader;
	}
	scan->rows = g_string_new(tail->header->str);
	bool scanned = scan_rows(scan, fd, finished);
	if (!scanned)
		error_set_errno(error, "cannot read %s", tail->path);
	g_autoptr(GBytes) bytes = g_string_free_to_bytes(scan->rows);
	if (scanned)
		*reader = csv_reader_create(tail->path, bytes, tail->required, 0, error);
	return *reader;
}

bool csv_tail_read(struct csv_tail *tail, bool finished, csv_tail_filter *filter, void *context,
		   struct csv_reader **reader, GError **error)
{
	*reader = NULL;
	int fd = open(tail->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return errno == ENOENT || error_set_errno(error, "cannot read %s", tail->path);
	struct scan scan = {.tail = tail, .filter = filter, .context = context};
	bool opened = open_rows(&scan, fd, finished, reader, error);
	close(fd);
	return opened;
}
