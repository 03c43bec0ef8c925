#include "source/file/snapshot_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "source/decoder.h"
#include "source/file/snapshot_format.h"
#include "source/file_cache.h"
#include "source/kind.h"
#include "source/requests.h"

enum {
	INPUT_SIZE = 256 << 10,
	MAX_FILES = 4 * DECODER_MAX_MODULES,
};

struct zstd_link {
	struct link link;
	ZSTD_DCtx *zstd;
	ZSTD_inBuffer input;
	off_t offset;
	bool verified; /* the frame has ended, and its checksum was right */
	uint8_t bytes[INPUT_SIZE];
};

struct stored_file {
	target_addr module_start;
	Wire__GetFile__Kind kind;
	int fd;
};

struct snapshot_reader {
	struct source source;
	char *path;
	int fd;
	GArray *files;           /* struct stored_file */
	struct replies *replies; /* at the first Block; NULL once the pages have been read */
};

static ssize_t read_zstd(struct link *link, void *into, size_t size, GError **error)
{
	struct zstd_link *file = (struct zstd_link *)link;
	ZSTD_outBuffer output = {into, size, 0};
	while (!file->verified) {
		size_t awaited = ZSTD_decompressStream(file->zstd, &output, &file->input);
		if (ZSTD_isError(awaited)) {
			replies_damaged(error, "%s", ZSTD_getErrorName(awaited));
			return -1;
		}
		file->verified = awaited == 0;
		if (output.pos > 0)
			return output.pos;
		if (file->verified || file->input.pos < file->input.size)
			continue;
		ssize_t got = pread(link->read_fd, file->bytes, sizeof(file->bytes), file->offset);
		if (got <= 0) {
			error_set(error, ERROR_LINK_LOST, "%s",
				  got < 0 ? g_strerror(errno) : "it is cut short");
			return -1;
		}
		file->input = (ZSTD_inBuffer){file->bytes, got, 0};
		file->offset += got;
	}
	link->hung_up = true;
	error_set(error, ERROR_LINK_LOST, "its stream ends too soon");
	return -1;
}

static void release_zstd(struct link *link)
{
	ZSTD_freeDCtx(((struct zstd_link *)link)->zstd);
}

static void rewind_stream(struct snapshot_reader *reader)
{
	static const struct link_kind kind = {.read = read_zstd, .release = release_zstd};
	struct zstd_link *file = g_new0(struct zstd_link, 1);
	link_init(&file->link, &kind, fcntl(reader->fd, F_DUPFD_CLOEXEC, 0), -1);
	file->link.cancel_fd = reader->source.cancel_fd;
	file->zstd = ZSTD_createDCtx();
	file->offset = sizeof(struct snapshot_header);
	reader->replies = replies_create(&file->link, NULL, NULL);
}

/* Whatever the stream's own complaint, the next step is the same. A lack of room has its own. */
static bool fail(const struct snapshot_reader *reader, GError *cause, GError **error)
{
	if (error_is(cause, ERROR_CANCELLED))
		error_set(error, ERROR_CANCELLED, "%s", cause->message);
	else if (error_is(cause, ERROR_SKIPPED))
		error_set(error, ERROR_FAILED, "cannot read the snapshot %s: %s", reader->path,
			  cause->message);
	else
		error_set(error, ERROR_FAILED,
			  "cannot read the snapshot %s: %s; copy or save it again", reader->path,
			  cause->message);
	g_error_free(cause);
	return false;
}

static bool cannot_unpack(int number, GError **error)
{
	return error_set(error, ERROR_SKIPPED, "its files cannot be unpacked in %s: %s",
			 g_get_user_cache_dir(), g_strerror(number));
}

static bool store_file(struct snapshot_reader *reader, const Wire__FilePart *first, GError **error)
{
	if (reader->files->len >= MAX_FILES)
		return replies_damaged(error, "it has more than %d files", MAX_FILES);
	struct stored_file file = {first->module_start, first->kind,
				   file_cache_begin(first->file_size)};
	if (file.fd < 0)
		return cannot_unpack(errno, error);
	g_array_append_val(reader->files, file);
	int write_errno;
	return decoder_read_file(reader->replies, first, file.fd, &write_errno, error) &&
	       (!write_errno || cannot_unpack(write_errno, error));
}

static bool read_up_to_pages(struct snapshot_reader *reader, GError **error)
{
	struct source *source = &reader->source;
	bool is_first_time = !source->capture_start;
	rewind_stream(reader);
	const Wire__Reply *reply = replies_expect(reader->replies, WIRE__REPLY__BODY_HELLO, error);
	if (!reply || !decoder_check_hello(reply->hello, error))
		return false;
	if (is_first_time)
		decoder_take_process(reply->hello, &source->process);
	while ((reply = replies_next(reader->replies, error)) &&
	       reply->body_case == WIRE__REPLY__BODY_FILE_PART)
		if (is_first_time && !store_file(reader, reply->file_part, error))
			return false;
	if (!reply)
		return false;
	if (reply->body_case != WIRE__REPLY__BODY_CAPTURE_START)
		return replies_damaged(error, "it holds no capture");
	source_keep_start(source, reader->replies);
	source->rss = source->capture_start->capture_start->rss;
	return true;
}

/* The checksum comes last, so nothing that was read counts until the end has been reached. */
static bool read_to_end(struct replies *replies, GError **error)
{
	g_autoptr(GError) cause = NULL;
	while (replies_poll(replies, &cause))
		;
	if (replies_link(replies)->hung_up)
		return true;
	g_propagate_error(error, g_steal_pointer(&cause));
	return false;
}

static bool capture(struct source *source, const struct plan *plan G_GNUC_UNUSED,
		    uint64_t ticket G_GNUC_UNUSED, struct image *image, GError **error)
{
	struct snapshot_reader *reader = (struct snapshot_reader *)source;
	GError *cause = NULL;
	bool whole = reader->replies || read_up_to_pages(reader, &cause);
	const Wire__CaptureStart *start = source->capture_start->capture_start;
	whole = whole && decoder_take_start(start, image, &cause) &&
		decoder_read_blocks(reader->replies, start->expected_bytes, source->options, image,
				    &cause) &&
		read_to_end(reader->replies, &cause);
	g_clear_pointer(&reader->replies, replies_destroy);
	return whole || fail(reader, cause, error);
}

static bool list_modules(struct source *source, GPtrArray *modules, GError **error)
{
	const Wire__CaptureStart *start = source->capture_start->capture_start;
	GError *cause = NULL;
	return decoder_take_modules(start->modules, start->n_modules, modules, &cause) ||
	       fail((struct snapshot_reader *)source, cause, error);
}

static int fetch(void *context, const struct module *module, enum module_part part)
{
	const struct snapshot_reader *reader = context;
	FOR_EACH_IN (const struct stored_file, file, reader->files)
		if (file->module_start == module->range.start &&
		    file->kind == requests_kind_of(part))
			return fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
	return -1;
}

static void release(struct source *source)
{
	struct snapshot_reader *reader = (struct snapshot_reader *)source;
	for (size_t i = 0; i < reader->files->len; i++)
		close(g_array_index(reader->files, struct stored_file, i).fd);
	g_array_unref(reader->files);
	g_clear_pointer(&reader->replies, replies_destroy);
	close(reader->fd);
	g_free(reader->path);
}

bool snapshot_reader_recognises(const uint8_t *start, size_t size)
{
	static const struct snapshot_header ours = SNAPSHOT_HEADER;
	return size >= sizeof(ours.skippable_magic) &&
	       memcmp(start, &ours, MIN(size, offsetof(struct snapshot_header, version))) == 0;
}

static bool check_version(const struct snapshot_reader *reader, GError **error)
{
	struct snapshot_header header;
	if (pread(reader->fd, &header, sizeof(header), 0) != sizeof(header))
		return fail(reader, g_error_new(error_domain(), ERROR_FAILED, "it is cut short"),
			    error);
	return header.version == SNAPSHOT_VERSION ||
	       error_set(
		       error, ERROR_FAILED,
		       "the snapshot %s has version %u, and this heapcensus reads version %d; use "
		       "the release that saved it, or a later one",
		       reader->path, header.version, SNAPSHOT_VERSION);
}

struct source *snapshot_reader_open(int fd, const char *path, const struct source_options *options,
				    GError **error)
{
	static const struct source_kind kind = {.list_modules = list_modules,
						.capture = capture,
						.fetch = fetch,
						.release = release};
	struct snapshot_reader *reader = g_new0(struct snapshot_reader, 1);
	OWNED(source) source = &reader->source;
	source_init(source, &kind, options);
	reader->path = g_strdup(path);
	reader->fd = fd;
	reader->files = ARRAY_OF(struct stored_file);
	GError *cause = NULL;
	bool opened = check_version(reader, error) &&
		      (read_up_to_pages(reader, &cause) || fail(reader, cause, error));
	return opened ? g_steal_pointer(&source) : NULL;
}
