/* The daemon's side of the framing: any bytes in place of a stub's. */
#include "tests/support/fuzz.h"
#include "tests/support/stream.h"

static void seed(GPtrArray *seeds)
{
	for (Wire__Encoding encoding = WIRE__ENCODING__RAW; encoding <= WIRE__ENCODING__ZSTD;
	     encoding++) {
		GByteArray *stream = stream_begin(PROTOCOL_MAJOR);
		stream_add_modules(stream, "");
		stream_add_file(stream, ELFMAG "and no more", 15);
		stream_add_start(stream);
		stream_add_page(stream, STREAM_MAPPING, 1, encoding);
		stream_add_mark(stream, "between");
		stream_add_page(stream, STREAM_MAPPING + 3 * TARGET_PAGE, 2, WIRE__ENCODING__ZSTD);
		stream_add_end(stream, 2 * TARGET_PAGE);
		stream_add_failure(stream, WIRE__FAILURE__CAUSE__TARGET_GONE, "gone");
		fuzz_add_seed(seeds, stream->data, stream->len);
	}
}

static void assert_pages_can_be_read(const struct image *image)
{
	for (size_t i = 0; i < image->pages->len; i++) {
		struct range pages = ranges_at(image->pages, i);
		assert_non_null(image_find_mapping(image, pages.start));
		assert_non_null(image_find_mapping(image, pages.end - 1));
		(void)*(const volatile uint8_t *)image_bytes(image, pages.end - 1);
	}
}

static void feed(const uint8_t *bytes, size_t size)
{
	g_autoptr(GError) error = NULL;
	OWNED(source) source = stream_open(bytes, size, &error);
	OWNED(plan) plan = plan_create();
	OWNED(image) image = image_create();
	bool captured = source && source_modules(source, &error) &&
			source_capture(source, plan, 0, image, &error);
	assert_true(captured == !error);
	if (captured)
		assert_pages_can_be_read(image);
	for (struct source_event event; source && source_next_event(source, &event, NULL);)
		g_free(event.label);
}

FUZZ_TEST(any_stream_gives_an_image_or_an_error, .seed = seed, .feed = feed, .rounds = 2000)
