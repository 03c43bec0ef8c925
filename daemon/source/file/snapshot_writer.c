#include "source/file/snapshot_writer.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "config.h"
#include "source/file/snapshot_format.h"
#include "source/frames.h"
#include "source/kind.h"
#include "source/new_file.h"
#include "source/requests.h"

enum {
	OUTPUT_SIZE = 1 << 20,
	COMPRESSION_LEVEL = 1,
	MAX_COMPRESSORS = 8,
};

struct snapshot_writer {
	struct new_file *file;
	ZSTD_CCtx *zstd;
	GByteArray *frame;
	uint64_t size;
	int cancel_fd;
	uint8_t output[OUTPUT_SIZE];
	uint8_t part[FRAME_MAX_BLOCK];
};

struct snapshot_writer *snapshot_writer_create(const char *path, GError **error)
{
	struct new_file *file = new_file_create(path, error);
	if (!file)
		return NULL;
	struct snapshot_writer *writer = g_new0(struct snapshot_writer, 1);
	writer->file = file;
	writer->frame = g_byte_array_new();
	writer->zstd = ZSTD_createCCtx();
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1);
	/* A zstd that was built without threads refuses this, and works on. */
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_nbWorkers,
			       (int)MIN(g_get_num_processors(), MAX_COMPRESSORS));
	return writer;
}

void snapshot_writer_destroy(struct snapshot_writer *writer)
{
	new_file_destroy(writer->file);
	ZSTD_freeCCtx(writer->zstd);
	g_byte_array_unref(writer->frame);
	g_free(writer);
}

uint64_t snapshot_writer_size(const struct snapshot_writer *writer)
{
	return writer->size;
}

static bool put_plain(struct snapshot_writer *writer, const void *bytes, size_t size,
		      GError **error)
{
	writer->size += size;
	return new_file_write(writer->file, bytes, size, error);
}

static bool put(struct snapshot_writer *writer, const void *bytes, size_t size,
		ZSTD_EndDirective directive, GError **error)
{
	if (poll(&(struct pollfd){.fd = writer->cancel_fd, .events = POLLIN}, 1, 0) > 0)
		return error_set(error, ERROR_CANCELLED, "interrupted");
	ZSTD_inBuffer input = {bytes, size, 0};
	size_t unflushed;
	do {
		ZSTD_outBuffer output = {writer->output, sizeof(writer->output), 0};
		unflushed = ZSTD_compressStream2(writer->zstd, &output, &input, directive);
		if (ZSTD_isError(unflushed))
			return error_set(error, ERROR_FAILED, "cannot compress the snapshot: %s",
					 ZSTD_getErrorName(unflushed));
		if (!put_plain(writer, output.dst, output.pos, error))
			return false;
	} while (directive == ZSTD_e_end ? unflushed > 0 : input.pos < input.size);
	return true;
}

static bool put_frame(struct snapshot_writer *writer, const Wire__Reply *reply, const void *payload,
		      uint32_t payload_size, GError **error)
{
	g_byte_array_set_size(writer->frame, 0);
	frames_append(writer->frame, &reply->base, payload_size);
	return put(writer, writer->frame->data, writer->frame->len, ZSTD_e_continue, error) &&
	       (!payload_size || put(writer, payload, payload_size, ZSTD_e_continue, error));
}

static bool put_hello(struct snapshot_writer *writer, const struct source_process *known,
		      GError **error)
{
	Wire__Process process = WIRE__PROCESS__INIT;
	process.pid = known->pid;
	process.name = known->name;
	process.host = known->host;
	process.command = known->command;
	process.n_command = g_strv_length(known->command);
	process.architecture = (char *)"x86_64";
	process.page_size = TARGET_PAGE;
	Wire__Hello hello = WIRE__HELLO__INIT;
	hello.major = PROTOCOL_MAJOR;
	hello.minor = PROTOCOL_MINOR;
	hello.release = (char *)PACKAGE_VERSION;
	hello.process = &process;
	hello.inside = known->stub_inside;
	return put(writer, FRAME_MAGIC, FRAME_MAGIC_SIZE, ZSTD_e_continue, error) &&
	       put_frame(writer, &FRAMES_REPLY(HELLO, hello, &hello), NULL, 0, error);
}

static bool put_file(struct snapshot_writer *writer, const struct module *module,
		     enum module_part which, int fd, GError **error)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return error_set_errno(error, "cannot read a file of %s", module->path);
	Wire__FilePart part = WIRE__FILE_PART__INIT;
	part.module_start = module->range.start;
	part.kind = requests_kind_of(which);
	part.file_size = status.st_size;
	for (; part.offset < part.file_size; part.offset += part.size) {
		part.size = MIN(part.file_size - part.offset, sizeof(writer->part));
		if (pread(fd, writer->part, part.size, (off_t)part.offset) != part.size)
			return error_set(error, ERROR_FAILED,
					 "a file of %s changed while it was saved; try again",
					 module->path);
		if (!put_frame(writer, &FRAMES_REPLY(FILE_PART, file_part, &part), writer->part,
			       part.size, error))
			return false;
	}
	return true;
}

static bool put_files(struct snapshot_writer *writer, const struct module *module, GError **error)
{
	static const enum module_part others[] = {MODULE_DEBUG, MODULE_SUPPLEMENT, MODULE_PACKAGE};
	bool saved = put_file(writer, module, MODULE_ITSELF, module->file->fd, error);
	for (size_t i = 0; saved && i < G_N_ELEMENTS(others); i++) {
		int fd = module_store_fetch(module->file->store, module, others[i]);
		if (fd < 0)
			continue;
		saved = put_file(writer, module, others[i], fd, error);
		close(fd);
	}
	return saved;
}

/* The longest block that starts there: in one mapping, and all resident or all not. */
static Wire__Block block_at(const struct image *image, struct range pages)
{
	target_addr end =
		MIN(pages.end, align_down(pages.start, FRAME_MAX_BLOCK) + FRAME_MAX_BLOCK);
	end = MIN(end, image_find_mapping(image, pages.start)->range.end);
	Wire__Block block = WIRE__BLOCK__INIT;
	block.not_resident = true;
	size_t next = ranges_search(image->resident, pages.start);
	if (next < image->resident->len) {
		struct range resident = ranges_at(image->resident, next);
		block.not_resident = !range_has(resident, pages.start);
		end = MIN(end, block.not_resident ? resident.start : resident.end);
	}
	block.address = pages.start;
	block.size = end - pages.start;
	return block;
}

static bool put_pages(struct snapshot_writer *writer, const struct image *image, GError **error)
{
	Wire__CaptureEnd end = WIRE__CAPTURE_END__INIT;
	for (size_t i = 0; i < image->pages->len; i++) {
		for (struct range rest = ranges_at(image->pages, i); rest.start < rest.end;) {
			Wire__Block block = block_at(image, rest);
			if (!put_frame(writer, &FRAMES_REPLY(BLOCK, block, &block),
				       image_bytes(image, block.address), block.size, error))
				return false;
			rest.start += block.size;
			end.bytes += block.size;
		}
	}
	return put_frame(writer, &FRAMES_REPLY(CAPTURE_END, capture_end, &end), NULL, 0, error);
}

bool snapshot_writer_save(struct snapshot_writer *writer, struct source *source,
			  const struct image *image, GError **error)
{
	static const struct snapshot_header header = SNAPSHOT_HEADER;
	g_assert(source->capture_start);
	writer->cancel_fd = source->cancel_fd;
	if (!put_plain(writer, &header, sizeof(header), error) ||
	    !put_hello(writer, &source->process, error))
		return false;
	FOR_EACH_POINTER (const struct module, module, image->modules)
		if (module->file && !put_files(writer, module, error))
			return false;
	return put_frame(writer, source->capture_start, NULL, 0, error) &&
	       put_pages(writer, image, error) && put(writer, NULL, 0, ZSTD_e_end, error) &&
	       new_file_finish(writer->file, error);
}
