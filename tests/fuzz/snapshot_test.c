/*
 * Snapshots, through to a census's objects. Few changes get past zstd, so an input that starts as a
 * stub's stream does is compressed first.
 */
#include <string.h>
#include <zstd.h>

#include "source/file/snapshot_format.h"
#include "tests/support/fixture.h"
#include "tests/support/fuzz.h"
#include "tests/support/stream.h"

static const struct snapshot_header header = SNAPSHOT_HEADER;

static void seed(GPtrArray *seeds)
{
	g_autofree char *file = NULL;
	size_t size;
	assert_true(g_file_get_contents(testing_source(FIXTURE_SNAPSHOT), &file, &size, NULL));
	fuzz_add_seed(seeds, file, size);

	enum {
		ROOM = 1 << 20
	};
	g_autofree uint8_t *unpacked = g_malloc(ROOM);
	size = ZSTD_decompress(unpacked, ROOM, file, size);
	assert_false(ZSTD_isError(size));
	fuzz_add_seed(seeds, unpacked, size);

	GByteArray *stream = stream_begin(PROTOCOL_MAJOR);
	stream_add_file(stream, ELFMAG, SELFMAG);
	stream_add_start(stream);
	stream_add_page(stream, STREAM_MAPPING, 1, WIRE__ENCODING__ZSTD);
	stream_add_end(stream, TARGET_PAGE);
	fuzz_add_seed(seeds, stream->data, stream->len);
}

static void feed(const uint8_t *bytes, size_t size)
{
	if (size < FRAME_MAGIC_SIZE || memcmp(bytes, FRAME_MAGIC, FRAME_MAGIC_SIZE) != 0) {
		fuzz_analyse(bytes, size);
		return;
	}
	size_t room = ZSTD_compressBound(size);
	g_autofree uint8_t *file = g_malloc(sizeof(header) + room);
	memcpy(file, &header, sizeof(header));
	fuzz_analyse(file,
		     sizeof(header) + ZSTD_compress(file + sizeof(header), room, bytes, size, 1));
}

FUZZ_TEST(any_snapshot_gives_a_heap_or_an_error, .seed = seed, .feed = feed, .rounds = 150)
