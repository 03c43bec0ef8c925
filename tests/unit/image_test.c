#include <string.h>

#include "base/spill.h"
#include "image/image.h"
#include "tests/support/testing.h"

#define GIB (UINT64_C(1) << 30)

static struct image *create(void)
{
	return testing_defer((GDestroyNotify)image_destroy, image_create());
}

static void lay_out(struct image *image, struct range range)
{
	image_clear(image);
	struct mapping mapping = {.range = range, .path = g_strdup(""), .contents = MAPPING_SENT};
	g_array_append_val(image->mappings, mapping);
	assert_true(image_lay_out(image, NULL));
}

static void fill_page(struct image *image, target_addr page, int byte)
{
	uint8_t *bytes = image_place_block(image, range_at(page, TARGET_PAGE), true, NULL);
	assert_non_null(bytes);
	memset(bytes, byte, TARGET_PAGE);
}

TEST(a_page_that_the_next_capture_lacks_reads_as_zero)
{
	struct image *image = create();
	lay_out(image, range_at(GIB, 4 * TARGET_PAGE));
	fill_page(image, GIB, 1);
	fill_page(image, GIB + TARGET_PAGE, 1);
	/* That capture breaks off here, unsealed. */
	lay_out(image, range_at(GIB, 8 * TARGET_PAGE));
	fill_page(image, GIB + TARGET_PAGE, 2);
	image_seal(image);
	assert_int_equal(*image_view(image, GIB, 1), 0);
	assert_int_equal(*image_view(image, GIB + TARGET_PAGE, 1), 2);
}

TEST(a_mapping_is_one_piece_across_windows_and_no_more)
{
	struct image *image = create();
	struct range range = {2 * GIB - TARGET_PAGE, 66 * GIB};
	lay_out(image, range);
	fill_page(image, range.start, 0x11);
	fill_page(image, 2 * GIB, 0x22);
	image_seal(image);
	assert_int_equal(image_word(image, 2 * GIB - 4), 0x2222222211111111);
	assert_non_null(image_view(image, range.end - 8, 8));
	assert_null(image_view(image, range.end - 7, 8));
	assert_null(image_view(image, range.start - 1, 1));
	assert_null(image_view(image, range.start, UINT64_MAX));
	assert_int_equal(image_resident_size(image, range), 2 * TARGET_PAGE);
	assert_null(image_string(image, range.start, 100));
	assert_int_equal(strlen(image_string(image, 2 * GIB, TARGET_PAGE)), TARGET_PAGE);
}

TEST(blocks_out_of_order_or_outside_their_mapping_are_refused)
{
	struct image *image = create();
	lay_out(image, range_at(GIB, 4 * TARGET_PAGE));
	fill_page(image, GIB + TARGET_PAGE, 1);
	const struct range bad[] = {
		range_at(GIB, TARGET_PAGE),
		range_at(GIB + TARGET_PAGE, TARGET_PAGE),
		range_at(GIB + 3 * TARGET_PAGE, 2 * TARGET_PAGE),
		range_at(GIB + 2 * TARGET_PAGE, 100),
		range_at(3 * GIB, TARGET_PAGE),
	};
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
		g_autoptr(GError) error = NULL;
		assert_null(image_place_block(image, bad[i], true, &error));
		assert_contains(error->message, "out of place");
	}
}

static void say_nothing(const char *line)
{
	fail_msg("it said: %s", line);
}

TEST(an_image_that_the_disk_has_no_room_for_is_refused)
{
	spill_allow(testing_built("tests"), say_nothing);
	if (!spill_room_left())
		testing_skip("the build folder is not on a disk");
	struct image *image = create();
	image->max_memory = GIB;
	assert_true(image_make_room(image, GIB, NULL));
	g_autoptr(GError) error = NULL;
	assert_false(image_make_room(image, GIB << 30, &error));
	assert_contains(error->message, "MiB to spare; give --spill-dir");
}
