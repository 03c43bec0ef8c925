/* Memory limits, read from hand-made copies of /proc and of both kinds of cgroup tree. */
#include "stub/headroom.h"

#include "tests/support/testing.h"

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

static struct headroom_files locate(const char *membership, const char *root, const char *type)
{
	put("proc/meminfo", "MemTotal: 9999999 kB\nMemAvailable:    1048576 kB\n"
			    "CommitLimit: 5000 kB\nCommitted_AS: 3000 kB\n");
	put("proc/42/cgroup", membership);
	put("proc/self/mountinfo",
	    testing_format("1 0 0:1 / /nowhere rw - cgroup cgroup rw,cpu,memory_not\n"
			   "2 0 0:2 %s %s rw shared:4 - %s\n",
			   root, testing_scratch("groups"), type));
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
	struct headroom_files files = locate("0::/pod/app\n", "/", "cgroup2 cgroup2 rw");
	put("groups/pod/app/memory.max", "max\n");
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
	struct headroom_files files = locate("0::/\n", "/", "cgroup2 cgroup2 rw");
	put_mib("groups/memory.max", 100);
	put_mib("groups/memory.current", 100);
	put("groups/memory.stat",
	    testing_format("file %lu\nshmem %lu\ninactive_file %lu\nactive_file %lu\n", 70 * MIB,
			   40 * MIB, 20 * MIB, 10 * MIB));
	expect_mib(&files, 30, 100);
}

TEST(version_1_wins_on_a_mixed_host_and_may_be_mounted_at_the_container)
{
	struct headroom_files files = locate("5:cpu:/x\n4:memory:/docker/abc\n0::/other\n",
					     "/docker/abc", "cgroup cgroup rw,memory");
	put("groups/memory.limit_in_bytes", "9223372036854771712\n");
	expect_mib(&files, 1024, 0);
	put_mib("groups/memory.limit_in_bytes", 64);
	put_mib("groups/memory.usage_in_bytes", 60);
	put("groups/memory.stat",
	    testing_format("inactive_file 0\ntotal_inactive_file %lu\n", 6 * MIB));
	expect_mib(&files, 10, 64);
}

TEST(a_neighbouring_containers_limit_is_read_through_its_own_mounts)
{
	struct headroom_files files = locate("0::/../app\n", "/", "cgroup2 cgroup2 rw");
	put_mib("groups/memory.max", 10);
	put_mib("proc/42/root/sys/fs/cgroup/memory.max", 200);
	put_mib("proc/42/root/sys/fs/cgroup/memory.current", 150);
	expect_mib(&files, 50, 200);
}

TEST(oom_kills_are_the_cgroups_or_else_the_hosts)
{
	struct headroom_files files = locate("0::/app\n", "/", "cgroup2 cgroup2 rw");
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
