/* Over a network, a later capture has only the pages that changed. */
#include <string.h>

#include "base/spill.h"
#include "source/open.h"
#include "tests/support/proxy.h"
#include "tests/support/reach.h"
#include "tests/support/run_folder.h"
#include "tests/support/talker.h"

#define KEY testing_scratch("key")

struct watcher {
	struct source_options options;
	struct source *source;
	struct image *image;
};

static struct watcher *watch(const char *target, struct source_options options)
{
	struct watcher *watcher = testing_defer(g_free, g_new0(struct watcher, 1));
	watcher->options = options;
	watcher->options.max_pause_ns = UINT64_C(60000000000);
	watcher->options.stub_path = testing_built("heapcensus-stub");
	g_autoptr(GError) error = NULL;
	watcher->source = source_open(target, &watcher->options, &error);
	assert_no_error(error);
	testing_defer((GDestroyNotify)source_destroy, watcher->source);
	watcher->image = testing_defer((GDestroyNotify)image_destroy, image_create());
	return watcher;
}

static const char *start_relay(struct subject subject)
{
	return reach_relay_port(process_start_heapcensus(ARGS(
		"relay", subject.process->pid_text, "--listen", "127.0.0.1:0", "--psk-file", KEY)));
}

static struct watcher *watch_through(const char *port)
{
	return watch(testing_format("127.0.0.1:%s", port),
		     (struct source_options){.psk_file = KEY});
}

static struct watcher *watch_nearby(struct subject subject)
{
	return watch(subject.process->pid_text, (struct source_options){0});
}

static bool try_capture(struct watcher *watcher, GError **error)
{
	OWNED(plan) plan = plan_create();
	return source_modules(watcher->source, error) &&
	       source_capture(watcher->source, plan, 0, watcher->image, error);
}

/* Returns the bytes that came. */
static uint64_t capture(struct watcher *watcher)
{
	uint64_t before = source_received(watcher->source);
	g_autoptr(GError) error = NULL;
	try_capture(watcher, &error);
	assert_no_error(error);
	return source_received(watcher->source) - before;
}

/* Also where no page came, which must read as zero. */
static void assert_same_within(struct range arena, const struct image *got,
			       const struct image *whole)
{
	assert_int_equal(ranges_common_size(got->pages, arena),
			 ranges_common_size(whole->pages, arena));
	g_autoptr(GArray) parts = ranges_create();
	ranges_intersect(arena, whole->mirrored, parts);
	FOR_EACH_IN (const struct range, part, parts) {
		const uint8_t *bytes = image_view(got, part->start, range_size(*part));
		assert_non_null(bytes);
		assert_int_equal(memcmp(bytes, image_bytes(whole, part->start), range_size(*part)),
				 0);
	}
}

/* While the kernel moves a page, it reports it as swapped out. That is over by the next capture. */
static void assert_as_resident(struct range arena, struct watcher *far, struct watcher *near)
{
	for (int tries = 0; tries < 3 && image_resident_size(far->image, arena) !=
						 image_resident_size(near->image, arena);
	     tries++) {
		capture(far);
		capture(near);
	}
	assert_int_equal(image_resident_size(far->image, arena),
			 image_resident_size(near->image, arena));
}

static void follow_churn(struct subject subject, struct watcher *far)
{
	struct watcher *near = watch_nearby(subject);
	uint64_t kept = 0;
	for (int round = 0; round < 40; round++) {
		long arena = subject_ask(subject, testing_format("churn %d", round));
		capture(far);
		capture(near);
		assert_true(far->image->id && !near->image->id);
		assert_same_within(range_at(arena, 1024 * MIB), far->image, near->image);
		kept += ranges_common_size(far->image->earlier_pages, range_at(arena, 1024 * MIB));
		assert_as_resident(range_at(arena, 1024 * MIB), far, near);
	}
	assert_true(kept > 40 * MIB);
}

TEST_BOTH_STUBS(an_image_built_from_changes_equals_a_whole_one)
{
	struct subject subject = puppet_start(kind, "fill 3");
	follow_churn(subject, watch_through(start_relay(subject)));
}

TEST(the_same_holds_for_a_copy_through_a_command)
{
	struct subject subject = puppet_start(OUTSIDE, "fill 1");
	follow_churn(subject, watch(subject.process->pid_text,
				    (struct source_options){.via = "env", .pause = PAUSE_COPY}));
}

static void ignore(const char *line G_GNUC_UNUSED)
{
}

TEST(the_same_holds_for_an_image_that_moves_to_spill_files)
{
	spill_allow(testing_built("tests"), ignore);
	if (!spill_room_left())
		testing_skip("the build folder is not on a disk");
	struct subject subject = puppet_start(OUTSIDE, "fill 3");
	struct watcher *far = watch_through(start_relay(subject));
	far->image->max_memory = 6 * MIB;
	capture(far);
	assert_false(far->image->mirror.is_spilled);
	follow_churn(subject, far);
	assert_true(far->image->mirror.is_spilled);
}

static void assert_within_room(void *image, uint64_t done G_GNUC_UNUSED,
			       uint64_t total G_GNUC_UNUSED)
{
	if (!((struct image *)image)->mirror.is_spilled)
		assert_in_range(image_held_size(image), 0, 36 * MIB);
}

/* Returns whether the image had to be spilled for that. */
static bool follow_move_within_room(const char *via, int first_half)
{
	struct subject subject = puppet_start(OUTSIDE, "fill 1");
	struct watcher *watcher =
		watch(subject.process->pid_text,
		      (struct source_options){.via = via, .progress = assert_within_room});
	watcher->options.progress_context = watcher->image;
	watcher->image->max_memory = 27 * MIB;
	for (int half = first_half; half < first_half + 2; half++) {
		long address = subject_ask(subject, testing_format("fill_half %d", half));
		capture(watcher);
		assert_int_equal(image_word(watcher->image, address), address);
	}
	return watcher->image->mirror.is_spilled;
}

TEST(a_heap_that_moves_is_not_in_memory_twice)
{
	spill_allow(testing_built("tests"), ignore);
	if (!spill_room_left())
		testing_skip("the build folder is not on a disk");
	assert_false(follow_move_within_room(NULL, 0));
	assert_false(follow_move_within_room(NULL, 2));
	assert_false(follow_move_within_room("env", 2));
	/* Which of the old pages are still wanted shows only as the blocks come. */
	assert_true(follow_move_within_room("env", 0));
}

TEST_BOTH_STUBS(a_hundredth_of_the_pages_takes_under_three_hundredths_of_the_bytes)
{
	struct subject subject = puppet_start(kind, "fill 32");
	struct watcher *far = watch_through(start_relay(subject));
	uint64_t first = capture(far);
	long address = subject_ask(subject, "touch_every 100");
	/* This is how a run makes room for its paths. */
	image_give_up_bytes(far->image, 16 * MIB);
	assert_in_range(capture(far), 1, first * 3 / 100);
	assert_int_equal(*image_view(far->image, address + 100 * TARGET_PAGE, 1), 1);
	assert_int_equal(image_word(far->image, address + TARGET_PAGE), address + TARGET_PAGE);
}

TEST_BOTH_STUBS(after_a_broken_link_the_image_comes_whole)
{
	struct subject subject = puppet_start(kind, "fill 8");
	struct proxy *proxy = proxy_start(0, "127.0.0.1", start_relay(subject));
	struct watcher *far = watch_through(proxy_port(proxy)), *near = watch_nearby(subject);
	uint64_t first = capture(far);
	long address = subject_ask(subject, "refill 1");
	proxy_cut_after(proxy, first / 2);
	assert_false(try_capture(far, NULL));
	/* The pages are again as in the last whole image, but not as in the daemon's memory. */
	subject_ask(subject, "refill 0");
	assert_true(source_reconnect(far->source, NULL));
	assert_true(capture(far) > first / 2);
	capture(near);
	assert_same_within(range_at(address, 8 * MIB), far->image, near->image);
	assert_as_resident(range_at(address, 8 * MIB), far, near);
	assert_true(capture(far) < first / 10);
}

TEST(a_daemon_that_lacks_the_last_image_gets_a_whole_one)
{
	struct subject subject = puppet_start(OUTSIDE, "fill 8");
	struct watcher *far = watch_through(start_relay(subject));
	uint64_t first = capture(far);
	struct image *older = far->image;
	far->image = testing_defer((GDestroyNotify)image_destroy, image_create());
	assert_true(capture(far) > first / 2);
	far->image = older;
	assert_true(capture(far) > first / 2);
}

TEST(a_daemon_that_does_not_ask_for_changes_gets_every_page)
{
	struct subject subject = puppet_start(OUTSIDE, "fill 1");
	long address = subject_ask(subject, "fill 4");
	struct talker *talker = talker_open(subject);
	for (int round = 0; round < 2; round++)
		talker_assert_filled(talker_capture(talker, METHOD(AUTO)), address, 4 * MIB);
}

TEST(a_run_records_what_each_sample_received)
{
	struct subject subject = puppet_start(OUTSIDE, "fill 16");
	process_expect(heapcensus("attach", subject.process->pid_text, "--via", "env", "--stub",
				  testing_built("heapcensus-stub"), "-n", "3", "-i", "1ms", "-o",
				  run_folder(), PATIENTLY),
		       0);
	const struct table *samples = run_folder_table("samples.csv");
	for (size_t row = 1; row < 3; row++) {
		assert_in_range(table_number(samples, row, "transferred"), 1,
				table_number(samples, 0, "transferred") / 50);
		assert_int_equal(table_number(samples, row, "allocated"),
				 table_number(samples, 0, "allocated"));
	}
}
