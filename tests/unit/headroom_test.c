/* Memory limits, read from hand-made copies of /proc and of both kinds of cgroup tree. */
#include "stub/headroom.h"

#include "tests/support/testing.h"

#define VERSION_1 "cgroup cgroup rw,memory"
#define VERSION_2 "cgroup2 cgroup2 rw"

enum {
	PID = 42
};

static void put(const char *name, const char *text)
{
	const char *path = testing_scratch(name);
	g_autofree char *folder = g_path_get_dirname(path);
	assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
	assert_true(g_file_set_contents(path, text, -1, NULL));
}

static void put_mib(const char *name, uint64_t mib)
{
	put(name, testing_format("%lu\n", mib * MIB));
}

static const char *own(const char *name)
{
	return testing_format("proc/%d/%s", getpid(), name);
}

/* A mount of that type at `point`, which shows the cgroup `root`. */
static void put_mount(const char *mounts, const char *root, const char *point, const char *type)
{
	put(mounts, testing_format("1 0 0:1 / /nowhere rw - cgroup cgroup rw,cpu,memory_not\n"
				   "2 0 0:2 %s %s rw shared:4 - %s\n",
				   root, point, type));
}

static struct headroom_files locate(const char *membership, const char *root, const char *type)
{
	put("proc/meminfo", "MemTotal: 9999999 kB\nMemAvailable:    1048576 kB\n"
			    "CommitLimit: 5000 kB\nCommitted_AS: 3000 kB\n");
	put("proc/42/cgroup", membership);
	put("groups/cgroup.procs", "");
	put_mount(own("mountinfo"), root, testing_scratch("groups"), type);
	struct headroom_files files;
	headroom_locate(&files, testing_scratch("proc"), PID);
	return files;
}

static void expect_mib(const struct headroom_files *files, uint64_t room, uint64_t limit)
{
	struct headroom headroom = headroom_measure(files);
	assert_int_equal(headroom.bytes, room * MIB);
	assert_int_equal(headroom.limit, limit * MIB);
}

TEST(version_2_gives_the_least_room_of_all_ancestors_and_the_host)
{
	put("groups/pod/app/memory.max", "max\n");
	struct headroom_files files = locate("0::/pod/app\n", "/", VERSION_2);
	expect_mib(&files, 1024, 0);
	put_mib("groups/pod/app/memory.max", 500);
	put_mib("groups/pod/app/memory.current", 300);
	expect_mib(&files, 200, 500);
	put_mib("groups/pod/memory.max", 800);
	put_mib("groups/pod/memory.current", 750);
	expect_mib(&files, 50, 500);
	put_mib("groups/pod/memory.current", 801);
	expect_mib(&files, 0, 500);
}

TEST(cached_files_count_as_room_but_shared_memory_does_not)
{
	struct headroom_files files = locate("0::/\n", "/", VERSION_2);
	put_mib("groups/memory.max", 100);
	put_mib("groups/memory.current", 100);
	put("groups/memory.stat",
	    testing_format("file %lu\nshmem %lu\ninactive_file %lu\nactive_file %lu\n", 70 * MIB,
			   40 * MIB, 20 * MIB, 10 * MIB));
	expect_mib(&files, 30, 100);
}

TEST(version_1_wins_on_a_mixed_host_and_may_be_mounted_at_the_container)
{
	struct headroom_files files =
		locate("5:cpu:/x\n4:memory:/docker/abc\n0::/other\n", "/docker/abc", VERSION_1);
	put("groups/memory.limit_in_bytes", "9223372036854771712\n");
	expect_mib(&files, 1024, 0);
	put_mib("groups/memory.limit_in_bytes", 64);
	put_mib("groups/memory.usage_in_bytes", 60);
	put("groups/memory.stat",
	    testing_format("inactive_file 0\ntotal_inactive_file %lu\n", 6 * MIB));
	expect_mib(&files, 10, 64);
}

TEST(memory_high_is_a_limit_too)
{
	put_mib("groups/app/memory.max", 500);
	put_mib("groups/app/memory.high", 400);
	put_mib("groups/app/memory.current", 300);
	struct headroom_files files = locate("0::/app\n", "/", VERSION_2);
	expect_mib(&files, 100, 400);
}

TEST(a_limit_whose_usage_cannot_be_read_leaves_no_room)
{
	put_mib("groups/memory.max", 500);
	struct headroom_files files = locate("0::/\n", "/", VERSION_2);
	expect_mib(&files, 0, 500);
}

TEST(no_limit_is_believed_only_if_all_ancestors_are_seen)
{
	put("groups/memory.max", "max\n");
	struct headroom_files files = locate("0::/\n", "/", VERSION_2);
	assert_false(headroom_measure(&files).is_unknown);
	put("groups/cgroup.events", "");
	files = locate("0::/\n", "/", VERSION_2);
	assert_true(headroom_measure(&files).is_unknown);
	files = locate("0::/\n", "/", "tmpfs tmpfs rw");
	assert_true(headroom_measure(&files).is_unknown);
}

TEST(a_neighbouring_container_with_no_limit_lives_on_the_targets)
{
	put(own("cgroup"), "0::/\n");
	put("groups/cgroup.events", "");
	put_mib("groups/memory.current", 20);
	put_mount("proc/42/mountinfo", "/../app", "/groups", VERSION_2);
	put("proc/42/root/groups/cgroup.events", "");
	put_mib("proc/42/root/groups/memory.max", 200);
	put_mib("proc/42/root/groups/memory.current", 150);
	struct headroom_files files = locate("0::/../app\n", "/", VERSION_2);
	expect_mib(&files, 30, 200);
	assert_int_equal(headroom_measure_own(&files).bytes, 30 * MIB);
	assert_false(headroom_measure_own(&files).is_unknown);

	put_mib("groups/memory.max", 100);
	expect_mib(&files, 50, 200);
	assert_int_equal(headroom_measure_own(&files).bytes, 80 * MIB);
}

TEST(version_1_shows_a_sibling_container_and_the_limit_above_it)
{
	put(own("cgroup"), "4:memory:/pod/debug\n");
	put_mib("groups/memory.usage_in_bytes", 20);
	put_mount("proc/42/mountinfo", "/pod/app", "/groups", VERSION_1);
	put_mib("proc/42/root/groups/memory.usage_in_bytes", 150);
	const char *statistics = testing_format("hierarchical_memory_limit %lu\n", 200 * MIB);
	put("groups/memory.stat", statistics);
	put("proc/42/root/groups/memory.stat", statistics);
	struct headroom_files files = locate("4:memory:/pod/app\n", "/pod/debug", VERSION_1);
	expect_mib(&files, 30, 200);
	assert_int_equal(headroom_measure_own(&files).bytes, 30 * MIB);
}

TEST(levels_above_our_namespace_are_found_by_their_members)
{
	put("groups/a/app/cgroup.threads", "4\n420\n");
	put_mib("groups/a/memory.max", 10);
	put("groups/b/app/cgroup.threads", "7\n42\n");
	put_mib("groups/b/memory.max", 200);
	put_mib("groups/b/memory.current", 150);
	put("groups/c/app/cgroup.threads", "");
	struct headroom_files files = locate("0::/../app\n", "/../..", VERSION_2);
	expect_mib(&files, 50, 200);
}

TEST(oom_kills_are_the_cgroups_or_else_the_hosts)
{
	put("groups/app/memory.max", "max\n");
	struct headroom_files files = locate("0::/app\n", "/", VERSION_2);
	put("proc/vmstat", "pgfault 5\noom_kill 9\n");
	assert_int_equal(headroom_oom_kills(&files), 9);
	put("groups/app/memory.events", "oom 4\noom_kill 2\noom_group_kill 1\n");
	assert_int_equal(headroom_oom_kills(&files), 2);
}

TEST(the_commit_limit_matters_only_under_strict_overcommit)
{
	struct headroom_files files = locate("", "/", "tmpfs tmpfs rw");
	put("proc/sys/vm/overcommit_memory", "0\n");
	assert_int_equal(headroom_to_commit(&files), UINT64_MAX);
	put("proc/sys/vm/overcommit_memory", "2\n");
	assert_int_equal(headroom_to_commit(&files), 2000 * KIB);
}
