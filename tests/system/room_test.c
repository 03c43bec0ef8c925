/* A daemon with less memory than the heap needs. */
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/room.h"
#include "base/spill.h"
#include "census/budget.h"
#include "tests/support/cgroup.h"
#include "tests/support/reach.h"
#include "tests/support/run_folder.h"
#include "tests/support/subject.h"

#define SPILLING "memory is short"
#define TREE testing_built("tests/targets/shuffled_tree")
#define COMMAND(...) ARGS(testing_built("heapcensus"), __VA_ARGS__, "--jobs", "2", PATIENTLY)

static const char *disk_folder(void)
{
	const char *folder = testing_built("tests/spill");
	struct statfs disk;
	assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
	assert_int_equal(statfs(folder, &disk), 0);
	if (disk.f_type == TMPFS_MAGIC)
		testing_skip("the build folder is not on a disk");
	return folder;
}

static const char *memory_folder(void)
{
	struct statfs disk;
	if (statfs("/dev/shm", &disk) != 0 || disk.f_type != TMPFS_MAGIC)
		testing_skip("there is no tmpfs at /dev/shm");
	return "/dev/shm";
}

static struct process *start_tree(const char *nodes)
{
	return process_start_target("shuffled_tree", ARGS(nodes), NULL);
}

static struct process *run_within(const char *cgroup, const char *const *command)
{
	return process_finish(process_start(cgroup_command(cgroup, command), NULL));
}

/* Returns the most anonymous memory that it was seen to have. The folder must stay empty. */
static uint64_t watch_to_its_end(struct process *daemon, const char *folder)
{
	uint64_t peak = 0;
	for (; subject_state(daemon->pid) != 'Z'; g_usleep(2000)) {
		uint64_t held = subject_figure(daemon->pid, "status", "RssAnon:") << 10;
		peak = MAX(peak, held);
		g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
		assert_null(g_dir_read_name(entries));
	}
	process_expect(process_finish(daemon), 0);
	return peak;
}

TEST(under_a_cap_the_results_are_the_same_and_no_file_has_a_name)
{
	/* 61 MiB of image, and as much again for the arrays. */
	const char *snapshot = testing_scratch("snapshot"), *folder = disk_folder();
	struct process *target = start_tree("1000000");
	process_expect(heapcensus("snapshot", target->pid_text, "-o", snapshot, "--memory", "48M",
				  "--spill-dir", folder, PATIENTLY),
		       0);
	const char *expected =
		reach_census(target->pid_text, "--by=type2", "--retained", PATIENTLY);
	const char *sources[] = {target->pid_text, snapshot};
	for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
		struct process *capped = process_start(
			COMMAND("census", sources[i], "--by=type2", "--retained", "--format=csv",
				"--memory=48M", "--spill-dir", folder),
			NULL);
		assert_in_range(watch_to_its_end(capped, folder), 1, 48 << 20);
		assert_string_equal(capped->out->str, expected);
		assert_contains(capped->err->str, SPILLING);
		assert_contains(capped->err->str, folder);
	}
}

/* From no spilling, through the image alone, to the arrays too. */
TEST(a_run_counts_alike_under_each_cap)
{
	struct process *target = start_tree("500000");
	const char *expected = reach_census(target->pid_text, PATIENTLY);
	const char *caps[] = {"1G", "80M", "68M", "40M"};
	for (size_t i = 0; i < G_N_ELEMENTS(caps); i++) {
		const char *folder = testing_scratch(caps[i]);
		const struct process *run = process_expect(
			heapcensus("attach", target->pid_text, "-n2", "-i1ms", "-o", folder,
				   "--memory", caps[i], "--spill-dir", disk_folder(), PATIENTLY),
			0);
		assert_int_equal(strstr(run->err->str, SPILLING) != NULL, i > 0);
		assert_null(strstr(run->err->str, "skipped"));
		assert_string_equal(testing_read_file(testing_format("%s/census.csv", folder)),
				    expected);
	}
}

/* Whoever allocates at the limit has to wait until the kernel has freed something. */
static bool has_reached_its_limit(const char *cgroup)
{
	if (cgroup_is_version_1())
		return atol(testing_read_file(testing_format("%s/memory.failcnt", cgroup))) != 0;
	return !strstr(testing_read_file(testing_format("%s/memory.events", cgroup)), "\nmax 0\n");
}

TEST(in_the_cgroup_of_its_target_the_daemon_stays_clear_of_the_limit)
{
	const char *folder = disk_folder(), *cgroup = cgroup_create(NULL, 200);
	/* 107 MiB. */
	struct process *target = process_start(cgroup_command(cgroup, ARGS(TREE, "1750000")), NULL);
	process_await_line(target, "ready");
	const struct process *why = process_expect(
		run_within(cgroup, COMMAND("why", target->pid_text, "node", "--spill-dir", folder)),
		0);
	assert_contains(why->err->str, SPILLING);
	assert_contains(why->out->str, "1,750,000");
	assert_contains(why->out->str, "(repeated)");
	assert_false(has_reached_its_limit(cgroup));
	process_expect(process_finish(target), 0);
}

TEST(with_no_room_for_a_cache_the_target_is_left_alone)
{
	const char *folder = disk_folder(), *cgroup = cgroup_create(NULL, 200);
	/* 61 MiB. */
	struct process *target = process_start(cgroup_command(cgroup, ARGS(TREE, "1000000")), NULL);
	process_await_line(target, "ready");
	cgroup_set(cgroup, cgroup_is_version_1() ? "memory.limit_in_bytes" : "memory.max",
		   82 << 20);
	uint64_t wakeups = reach_wakeups(target);
	const struct process *refused =
		run_within(cgroup, COMMAND("census", target->pid_text, "--spill-dir", folder));
	assert_int_equal(refused->status, 1);
	assert_contains(refused->err->str, "the image would take");
	assert_int_equal(reach_wakeups(target), wakeups);
	process_expect(process_finish(target), 0);
}

TEST(a_folder_that_is_memory_or_is_missing_is_refused)
{
	struct process *target = start_tree("1000");
	assert_refused(heapcensus("census", target->pid_text, "--spill-dir", memory_folder()), 2,
		       "it is in memory itself");
	assert_refused(heapcensus("census", target->pid_text, "--spill-dir", testing_scratch("no")),
		       2, "No such file");
}

TEST(with_nowhere_to_spill_the_target_is_not_paused)
{
	const char *cache = testing_format("%s/heapcensus-test-%d", memory_folder(), getpid());
	struct process *target = start_tree("500000");
	uint64_t wakeups = reach_wakeups(target);
	struct process *refused =
		process_finish(process_start(COMMAND("census", target->pid_text, "--memory=32M"),
					     ARGS(testing_format("XDG_CACHE_HOME=%s", cache))));
	reach_shell("rm -rf \"$1\"", ARGS(cache));
	assert_in_range(refused->status, 1, 4);
	assert_contains(refused->err->str, "the image would take 3");
	assert_contains(refused->err->str, "it is in memory itself");
	assert_int_equal(reach_wakeups(target), wakeups);
}

TEST(nor_is_it_paused_if_the_cache_folder_is_read_only)
{
	if (process_finish(process_start(ARGS("unshare", "-m", "true"), NULL))->status != 0)
		testing_skip("it needs the right to make namespaces");
	const char *folder = disk_folder();
	struct process *target = start_tree("500000");
	uint64_t wakeups = reach_wakeups(target);
	const struct process *refused = process_finish(process_start(
		ARGS("unshare", "-m", "sh", "-c", "mount -o bind,ro \"$0\" \"$0\" && exec \"$@\"",
		     folder, testing_built("heapcensus"), "census", target->pid_text,
		     "--memory=32M"),
		ARGS(testing_format("XDG_CACHE_HOME=%s", folder))));
	assert_int_equal(refused->status, 1);
	assert_contains(refused->err->str, "Read-only file system");
	assert_int_equal(reach_wakeups(target), wakeups);
}

TEST(what_a_disk_could_not_bear_is_refused)
{
	const char *folder = disk_folder();
	struct process *target = start_tree("2000000");
	const struct process *refused =
		run_within(cgroup_create(NULL, 44),
			   COMMAND("census", target->pid_text, "--by=root", "--spill-dir", folder));
	assert_in_range(refused->status, 1, 4);
	assert_contains(refused->err->str, "even with spill files");
}

static void ignore(const char *line G_GNUC_UNUSED)
{
}

/* A file that cannot grow in the middle of a stage would end the whole run. */
TEST(a_stage_whose_arrays_could_outgrow_the_disk_is_skipped)
{
	spill_allow(disk_folder(), ignore);
	room_set_limit(32 << 20);
	OWNED(image) image = image_create();
	g_autoptr(GError) error = NULL;
	struct budget_need need = {.bytes = spill_room_left() / 4 * 3};
	bool has_room = budget_make_room(image, need, &error);
	room_set_limit(UINT64_MAX);
	assert_false(has_room);
	assert_true(error_is(error, ERROR_SKIPPED));
	assert_contains(error->message, "to spare");
}
