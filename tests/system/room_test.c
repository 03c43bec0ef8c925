#include "tests/support/cgroup.h"
#include "tests/support/process.h"

static struct process *census_within(long limit_mib, const char *source, const char *by)
{
	const char *const *census = ARGS(testing_built("heapcensus"), "census", source, "--by", by,
					 "--jobs", "2", "--max-pause", "10");
	return process_finish(
		process_start(cgroup_command(cgroup_create(NULL, limit_mib), census), NULL));
}

TEST(a_heap_that_the_daemon_has_no_room_for_is_refused)
{
	/* 122 MiB of image, and about 60 MiB more to count it. */
	struct process *target = process_start_target("shuffled_tree", ARGS("2000000"), NULL);
	const char *snapshot = testing_scratch("snapshot");
	process_expect(
		heapcensus("snapshot", target->pid_text, "-o", snapshot, "--max-pause", "10"), 0);

	const struct process *live = census_within(100, target->pid_text, "type");
	assert_in_range(live->status, 1, 4);
	assert_contains(live->err->str, "the image would take 12");
	const struct process *saved = census_within(101, snapshot, "type");
	assert_in_range(saved->status, 1, 4);
	assert_contains(saved->err->str, "the image takes 12");
	assert_contains(process_expect(census_within(300, target->pid_text, "type"), 0)->out->str,
			"2,000,000");
}

TEST(paths_that_there_is_no_room_for_are_refused)
{
	/* They take 12 B for each object, or 23 MiB. */
	struct process *target = process_start_target("shuffled_tree", ARGS("2000000"), NULL);
	process_expect(census_within(240, target->pid_text, "type"), 0);
	const struct process *refused = census_within(241, target->pid_text, "root");
	assert_in_range(refused->status, 1, 4);
	assert_contains(refused->err->str, "MiB more, and heapcensus has room for");
}
