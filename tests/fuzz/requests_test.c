/* The stub's side of the framing: any bytes in place of a daemon's. */
#include <fcntl.h>
#include <string.h>

#include "source/frames.h"
#include "stub/channel.h"
#include "stub/scratch.h"
#include "tests/support/fuzz.h"

/* Unpacking the largest request takes less than this, whatever sizes it claims. */
#define MOST_SCRATCH (8 * MIB)

static void seed(GPtrArray *seeds)
{
	Wire__Range range = WIRE__RANGE__INIT, *ranges[] = {&range, &range};
	range.end = 0x7f0000001000;
	Wire__Plan plan = WIRE__PLAN__INIT;
	plan.n_unsafe_code = G_N_ELEMENTS(ranges);
	plan.unsafe_code = ranges;
	Wire__Capture capture = WIRE__CAPTURE__INIT;
	capture.plan = &plan;
	capture.ticket = 7;
	Wire__Hello hello = WIRE__HELLO__INIT;
	hello.release = "1.0";
	Wire__GetFile get_file = WIRE__GET_FILE__INIT;
	get_file.module_start = 0x400000;

	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_byte_array_append(bytes, (const uint8_t *)FRAME_MAGIC, FRAME_MAGIC_SIZE);
	frames_append(bytes, &FRAMES_REQUEST(HELLO, hello, &hello).base, 0);
	frames_append(bytes, &FRAMES_REQUEST(CAPTURE, capture, &capture).base, 3);
	g_byte_array_append(bytes, (const uint8_t *)"abc", 3);
	frames_append(bytes, &FRAMES_REQUEST(GET_FILE, get_file, &get_file).base, 0);
	fuzz_add_seed(seeds, bytes->data, bytes->len);
}

static void record(GByteArray *record, const Wire__Request *request)
{
	frames_append(record, &request->base, 0);
}

/* What a stub makes of the bytes when they come in pieces of that size. */
static GByteArray *read_as_stub(const uint8_t *bytes, size_t size, size_t piece)
{
	static struct channel channel;
	GByteArray *heard = g_byte_array_new();
	int ends[2];
	assert_int_equal(pipe(ends), 0);
	channel_open(&channel, ends[0], -1);
	enum channel_result result = CHANNEL_NOTHING_YET;
	for (size_t at = 0; result != CHANNEL_CLOSED && result != CHANNEL_REFUSED;) {
		size_t count = result == CHANNEL_NOTHING_YET ? MIN(piece, size - at) : 0;
		if (count)
			assert_int_equal(write(ends[1], bytes + at, count), count);
		at += count;
		if (at == size)
			descriptor_close(&ends[1]);
		Wire__Request *request;
		struct failure failure;
		result = channel_receive(&channel, &request, &failure);
		if (result == CHANNEL_REQUEST)
			record(heard, request);
		if (result == CHANNEL_REFUSED)
			g_byte_array_append(heard, (uint8_t *)failure.message,
					    strlen(failure.message));
		assert_true(scratch_mapped_bytes() <= MOST_SCRATCH);
		scratch_release();
	}
	descriptor_close(&ends[0]);
	descriptor_close(&ends[1]);
	return heard;
}

/* The same, with the whole stream at hand. */
static GByteArray *read_plainly(const uint8_t *bytes, size_t size)
{
	GByteArray *heard = g_byte_array_new();
	if (size < FRAME_MAGIC_SIZE || memcmp(bytes, FRAME_MAGIC, FRAME_MAGIC_SIZE) != 0)
		return heard;
	struct frame_header header;
	for (size_t at = FRAME_MAGIC_SIZE;
	     at + FRAME_HEADER_SIZE <= size &&
	     frame_header_decode(bytes + at, FRAME_MAX_REQUEST, &header);) {
		const uint8_t *message = bytes + at + FRAME_HEADER_SIZE;
		at += FRAME_HEADER_SIZE + header.message_size + header.payload_size;
		Wire__Request *request =
			at <= size ? wire__request__unpack(NULL, header.message_size, message)
				   : NULL;
		if (!request)
			break;
		record(heard, request);
		wire__request__free_unpacked(request, NULL);
	}
	return heard;
}

static void feed(const uint8_t *bytes, size_t size)
{
	g_autoptr(GByteArray) expected = read_plainly(bytes, size);
	g_autoptr(GByteArray) whole = read_as_stub(bytes, size, PAGE_BYTES);
	g_autoptr(GByteArray) cut = read_as_stub(bytes, size, 1 + size % 13);
	assert_int_equal(cut->len, whole->len);
	assert_memory_equal(cut->data, whole->data, whole->len);
	/* Only the words of a refusal may follow. */
	assert_true(whole->len >= expected->len);
	assert_memory_equal(whole->data, expected->data, expected->len);
	for (size_t i = expected->len; i < whole->len; i++)
		assert_true(g_ascii_isprint(whole->data[i]));
}

FUZZ_TEST(requests_are_the_same_however_the_bytes_are_cut, .seed = seed, .feed = feed,
	  .rounds = 1500)
