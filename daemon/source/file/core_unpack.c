#include "source/file/core_unpack.h"

#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/cursor.h"
#include "source/file_cache.h"
#include "source/new_file.h"

enum {
	CHUNK = 128 << 10,
	USUAL_RATIO = 4,
};

struct unpacking {
	int from, to;
	ZSTD_DCtx *zstd;
	off_t size;
	uint8_t input[CHUNK], output[CHUNK];
};

bool core_unpack_recognises(const uint8_t *start, size_t size)
{
	struct cursor header = cursor_over(start, size);
	return cursor_u32(&header) == ZSTD_MAGICNUMBER;
}

static bool cannot_write(int number, GError **error)
{
	return error_set(error, ERROR_FAILED,
			 "it cannot be unpacked in %s: %s; make room there, or set XDG_CACHE_HOME",
			 g_get_user_cache_dir(), g_strerror(number));
}

/* Zeros become holes: a core may hold gigabytes of them. */
static bool append(struct unpacking *unpacking, size_t size, GError **error)
{
	const uint8_t *bytes = unpacking->output;
	if (!unpacking->size && memcmp(bytes, ELFMAG, MIN(size, SELFMAG)) != 0)
		return error_set(error, ERROR_FAILED,
				 "what it holds is no core; if that is a snapshot, unpack it with "
				 "zstd -d");
	unpacking->size += (off_t)size;
	bool is_zero = !size || (!bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0);
	int failure = is_zero ? 0 : new_file_write_fd(unpacking->to, bytes, size);
	if (is_zero && (ftruncate(unpacking->to, unpacking->size) != 0 ||
			lseek(unpacking->to, 0, SEEK_END) < 0))
		failure = errno;
	return !failure || cannot_write(failure, error);
}

static bool unpack(struct unpacking *unpacking, GError **error)
{
	size_t awaited = 1;
	ssize_t got;
	while ((got = read(unpacking->from, unpacking->input, CHUNK)) > 0) {
		ZSTD_inBuffer input = {unpacking->input, got, 0};
		ZSTD_outBuffer output;
		do {
			output = (ZSTD_outBuffer){unpacking->output, CHUNK, 0};
			awaited = ZSTD_decompressStream(unpacking->zstd, &output, &input);
			if (ZSTD_isError(awaited))
				return error_set(error, ERROR_FAILED,
						 "zstd cannot unpack it: %s; copy it again",
						 ZSTD_getErrorName(awaited));
			if (!append(unpacking, output.pos, error))
				return false;
		} while (input.pos < input.size || (awaited && output.pos == output.size));
	}
	if (got < 0)
		return error_set_errno(error, "it cannot be read");
	return !awaited || error_set(error, ERROR_FAILED, "it is cut short; copy it again");
}

int core_unpack(int fd, GError **error)
{
	struct stat status = {0};
	fstat(fd, &status);
	int to = file_cache_begin(status.st_size * USUAL_RATIO);
	if (to < 0) {
		cannot_write(errno, error);
		return -1;
	}
	struct unpacking *unpacking = g_new0(struct unpacking, 1);
	unpacking->from = fd;
	unpacking->to = to;
	unpacking->zstd = ZSTD_createDCtx();
	bool is_whole = unpack(unpacking, error);
	ZSTD_freeDCtx(unpacking->zstd);
	g_free(unpacking);
	if (is_whole)
		return to;
	close(to);
	return -1;
}
