/* What the daemon makes of a stub's replies, well-formed or not. */
#include <string.h>

#include "tests/support/stream.h"

static struct source *open_stream(const GByteArray *stream)
{
	g_autoptr(GError) error = NULL;
	struct source *source = stream_open(stream->data, stream->len, &error);
	assert_no_error(error);
	return testing_defer((GDestroyNotify)source_destroy, source);
}

static const struct image *capture(struct source *source, GError **error)
{
	OWNED(plan) plan = plan_create();
	struct image *image = testing_defer((GDestroyNotify)image_destroy, image_create());
	return source_capture(source, plan, 0, image, error) ? image : NULL;
}

static void assert_capture_fails(const GByteArray *stream, const char *message)
{
	g_autoptr(GError) error = NULL;
	assert_null(capture(open_stream(stream), &error));
	assert_contains(error->message, message);
}

static GByteArray *begin_capture(void)
{
	GByteArray *stream = stream_begin(PROTOCOL_MAJOR);
	stream_add_start(stream);
	return stream;
}

static void add_bytes(GByteArray *stream, struct frame_header header, const char *bytes,
		      size_t size)
{
	uint8_t encoded[FRAME_HEADER_SIZE];
	frame_header_encode(header, encoded);
	g_byte_array_append(stream, encoded, sizeof(encoded));
	g_byte_array_append(stream, (const uint8_t *)bytes, size);
}

TEST(pages_land_in_place_and_the_rest_is_zero)
{
	GByteArray *stream = begin_capture();
	stream_add_page(stream, STREAM_MAPPING, 0x11, WIRE__ENCODING__RAW);
	stream_add_page(stream, STREAM_MAPPING + 2 * TARGET_PAGE, 0x22, WIRE__ENCODING__ZSTD);
	stream_add_end(stream, 2 * TARGET_PAGE);
	const struct image *image = capture(open_stream(stream), NULL);
	assert_non_null(image);
	assert_int_equal(image_word(image, STREAM_MAPPING + TARGET_PAGE - 8), 0x1111111111111111);
	assert_int_equal(image_word(image, STREAM_MAPPING + TARGET_PAGE), 0);
	assert_int_equal(image_word(image, STREAM_MAPPING + 2 * TARGET_PAGE), 0x2222222222222222);
	assert_int_equal(image_thread(image, 0)->registers[CPU_STACK_POINTER], STREAM_MAPPING);
}

TEST(changes_to_pages_that_never_came_are_refused)
{
	static const struct {
		unsigned pages, bits;
		const char *message;
	} cases[] = {{2, 3, "never came"},
		     {2, 1, "0 bytes came in place of 4096"},
		     {9, 0xff, "does not say which pages changed"}};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		GByteArray *stream = begin_capture();
		stream_add_unchanged(stream, range_at(STREAM_MAPPING, cases[i].pages * TARGET_PAGE),
				     cases[i].bits);
		assert_capture_fails(stream, cases[i].message);
	}
}

TEST(another_major_version_is_refused)
{
	GByteArray *stream = stream_begin(PROTOCOL_MAJOR + 1);
	g_autoptr(GError) error = NULL;
	assert_null(stream_open(stream->data, stream->len, &error));
	assert_contains(error->message,
			"release 9.9, speaks protocol 2 and this heapcensus speaks 1");
}

TEST(what_is_not_a_stub_is_refused)
{
	static const char answer[] = "HTTP/1.1 400 Bad Request\r\n";
	g_autoptr(GError) error = NULL;
	assert_null(stream_open((const uint8_t *)answer, sizeof(answer), &error));
	assert_contains(error->message, "not a heapcensus stub");
}

TEST(unknown_messages_are_skipped_with_their_payload)
{
	GByteArray *stream = begin_capture();
	/* Field 100 of Reply, empty. */
	add_bytes(stream, (struct frame_header){3, 5}, "\xa2\x06\x00later", 8);
	stream_add_page(stream, STREAM_MAPPING, 1, WIRE__ENCODING__RAW);
	stream_add_end(stream, TARGET_PAGE);
	assert_non_null(capture(open_stream(stream), NULL));
}

TEST(events_that_come_during_a_capture_are_kept_in_order)
{
	GByteArray *stream = begin_capture();
	stream_add_mark(stream, "first");
	stream_add_end(stream, 0);
	stream_add_mark(stream, "second");
	struct source *source = open_stream(stream);
	assert_non_null(capture(source, NULL));
	struct source_event event;
	assert_true(source_next_event(source, &event, NULL));
	assert_string_equal(testing_defer(g_free, event.label), "first");
	assert_true(source_next_event(source, &event, NULL));
	assert_string_equal(testing_defer(g_free, event.label), "second");
	g_autoptr(GError) error = NULL;
	assert_false(source_next_event(source, &event, &error));
	assert_true(error_is(error, ERROR_LINK_LOST));
}

TEST(a_skipped_capture_leaves_the_link_usable)
{
	GByteArray *stream = begin_capture();
	stream_add_failure(stream, WIRE__FAILURE__CAUSE__SKIPPED, "too little memory");
	stream_add_start(stream);
	stream_add_end(stream, 0);
	struct source *source = open_stream(stream);
	g_autoptr(GError) error = NULL;
	assert_null(capture(source, &error));
	assert_true(error_is(error, ERROR_SKIPPED));
	assert_string_equal(error->message, "too little memory");
	assert_non_null(capture(source, NULL));
}

TEST(a_stream_that_is_cut_anywhere_gives_no_image)
{
	GByteArray *stream = begin_capture();
	size_t greeting = stream_begin(PROTOCOL_MAJOR)->len;
	stream_add_page(stream, STREAM_MAPPING, 1, WIRE__ENCODING__ZSTD);
	stream_add_end(stream, TARGET_PAGE);
	OWNED(plan) plan = plan_create();
	OWNED(image) image = image_create();
	for (size_t size = greeting; size < stream->len; size++) {
		OWNED(source) source = stream_open(stream->data, size, NULL);
		g_autoptr(GError) error = NULL;
		assert_false(source_capture(source, plan, 0, image, &error));
		assert_true(error_is(error, ERROR_LINK_LOST));
	}
}

TEST(a_frame_past_a_limit_is_refused_before_it_is_read)
{
	GByteArray *message = begin_capture(), *payload = begin_capture();
	add_bytes(message, (struct frame_header){FRAME_MAX_REPLY + 1, 0}, "", 0);
	add_bytes(payload, (struct frame_header){0, FRAME_MAX_PAYLOAD + 1}, "", 0);
	assert_capture_fails(message, "past the limits");
	assert_capture_fails(payload, "past the limits");
}

TEST(a_block_that_is_out_of_place_is_refused)
{
	const target_addr places[] = {
		STREAM_MAPPING + TARGET_PAGE, STREAM_MAPPING, STREAM_MAPPING + 2 * TARGET_PAGE + 8,
		STREAM_MAPPING + STREAM_MAPPING_SIZE, -(target_addr)TARGET_PAGE};
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		GByteArray *stream = begin_capture();
		stream_add_page(stream, STREAM_MAPPING + TARGET_PAGE, 1, WIRE__ENCODING__RAW);
		stream_add_page(stream, places[i], 1, WIRE__ENCODING__RAW);
		stream_add_end(stream, 2 * TARGET_PAGE);
		assert_capture_fails(stream, "damaged");
	}
}

TEST(a_capture_that_lacks_a_block_is_void)
{
	GByteArray *stream = begin_capture();
	stream_add_page(stream, STREAM_MAPPING, 1, WIRE__ENCODING__RAW);
	stream_add_end(stream, 2 * TARGET_PAGE);
	assert_capture_fails(stream, "not complete");
}

TEST(a_module_that_a_cut_link_kept_from_us_fails_the_call)
{
	GByteArray *stream = stream_begin(PROTOCOL_MAJOR);
	stream_add_modules(stream, "cut");
	stream_add_file(stream, "a file", 6);
	g_byte_array_set_size(stream, stream->len - 1);
	g_autoptr(GError) error = NULL;
	assert_null(source_modules(open_stream(stream), &error));
	assert_true(error_is(error, ERROR_LINK_LOST));
}

TEST(a_cancelled_source_gives_no_image)
{
	GByteArray *stream = begin_capture();
	stream_add_page(stream, STREAM_MAPPING, 1, WIRE__ENCODING__RAW);
	stream_add_end(stream, TARGET_PAGE);
	struct source *source = open_stream(stream);
	source_cancel(source);
	g_autoptr(GError) error = NULL;
	assert_null(capture(source, &error));
	assert_true(error_is(error, ERROR_CANCELLED));
}
