/* The write faults that a fork leaves in a heap. The kernel's counts are the oracle. */
#include "tests/support/talker.h"

enum {
	HEAP_MIB = 16,
	HEAP_PAGES = HEAP_MIB * MIB / 4096,
	PAGE = 4096,
};

struct scene {
	struct subject puppet;
	struct talker *talker;
	Wire__Moment moment;
	long heap;
};

static struct scene start_scene(enum stub_kind kind)
{
	struct scene scene = {.puppet = puppet_start(kind, NULL), .moment = WIRE__MOMENT__INIT};
	scene.talker = talker_open(scene.puppet);
	scene.moment.sleep_will_do = true;
	scene.moment.busy_word = subject_ask(scene.puppet, "read_zeros 1") + PAGE;
	scene.heap = subject_ask(scene.puppet, testing_format("fill_small_pages %d", HEAP_MIB));
	scene.moment.heap_address = scene.heap + MIB;
	return scene;
}

static const struct picture *capture(struct scene *scene)
{
	Wire__Plan plan = WIRE__PLAN__INIT;
	plan.moment = &scene->moment;
	Wire__Capture request = talker_usual_capture(METHOD(FORK));
	request.plan = &plan;
	struct picture *picture =
		talker_read_on(scene->talker, talker_begin(scene->talker, request));
	assert_true(picture->is_whole);
	talker_settle(scene->talker);
	return picture;
}

static long faults_after_capture(struct scene *scene)
{
	capture(scene);
	return subject_ask(scene->puppet, "count_write_faults");
}

static uint64_t figure(const struct scene *scene, const char *field)
{
	return subject_figure(scene->puppet.pid, "smaps_rollup", field);
}

TEST_BOTH_STUBS(the_heap_that_is_named_is_left_unchanged_and_free_of_faults)
{
	struct scene scene = start_scene(kind);
	assert_in_range(faults_after_capture(&scene), 0, HEAP_PAGES / 100);
	assert_int_equal(subject_ask(scene.puppet, "count_changed_words"), 0);
	talker_assert_filled(capture(&scene), scene.heap, HEAP_MIB * MIB);

	scene.moment.heap_address = 0;
	assert_in_range(faults_after_capture(&scene), HEAP_PAGES, 2 * HEAP_PAGES);
	subject_finish(scene.puppet);
}

TEST_BOTH_STUBS(a_heap_that_is_being_collected_is_left_alone)
{
	struct scene scene = start_scene(kind);
	scene.moment.busy_word = scene.heap;
	assert_in_range(faults_after_capture(&scene), HEAP_PAGES, 2 * HEAP_PAGES);
}

TEST_BOTH_STUBS(untouched_pages_get_no_memory)
{
	struct scene scene = start_scene(kind);
	scene.moment.heap_address = subject_ask(scene.puppet, "reserve 256");
	subject_ask(scene.puppet, "read_zeros 256");
	uint64_t before_kib = figure(&scene, "Anonymous:");
	capture(&scene);
	assert_in_range(figure(&scene, "Anonymous:"), 0, before_kib + 4096);
}

TEST_BOTH_STUBS(pages_that_a_child_of_the_target_shares_are_not_copied)
{
	struct scene scene = start_scene(kind);
	subject_ask(scene.puppet, "fork_sharer");
	capture(&scene);
	assert_in_range(figure(&scene, "Shared_Dirty:"), HEAP_MIB * 1024, UINT64_MAX);
}

TEST_BOTH_STUBS(pages_that_are_freed_lazily_stay_so)
{
	struct scene scene = start_scene(kind);
	subject_ask(scene.puppet, "free_lazily");
	uint64_t before_kib = figure(&scene, "LazyFree:");
	assert_true(before_kib > 0);
	capture(&scene);
	assert_in_range(figure(&scene, "LazyFree:"), before_kib, UINT64_MAX);
}

/* The image is too large to be sent before it is read, so `command` runs while the child lives. */
static long faults_after_capture_with(enum stub_kind kind, const char *filling, const char *command)
{
	struct subject puppet = puppet_start(kind, testing_format("%s %d", filling, HEAP_MIB));
	struct talker *talker = talker_open(puppet);
	struct picture *picture = talker_begin(talker, talker_usual_capture(METHOD(FORK)));
	if (command)
		subject_ask(puppet, command);
	assert_true(talker_read_on(talker, picture)->is_whole);
	talker_settle(talker);
	assert_int_equal(subject_ask(puppet, "count_changed_words"), 0);
	return subject_ask(puppet, "count_write_faults");
}

TEST_BOTH_STUBS(the_heap_of_brk_is_freed_of_faults_only_in_a_busy_program)
{
	assert_in_range(faults_after_capture_with(kind, "fill_break", "write_elsewhere 16"), 0,
			HEAP_PAGES / 100);
	assert_in_range(faults_after_capture_with(kind, "fill_break", NULL), HEAP_PAGES,
			2 * HEAP_PAGES);
}

TEST_BOTH_STUBS(a_mapping_that_could_be_replaced_is_left_alone)
{
	assert_in_range(faults_after_capture_with(kind, "fill_small_pages", "write_elsewhere 16"),
			HEAP_PAGES, 2 * HEAP_PAGES);
}
