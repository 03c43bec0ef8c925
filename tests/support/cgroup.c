#include "tests/support/cgroup.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/process.h"

#define MOUNT "/sys/fs/cgroup"

static const char *own_path(const char *line_start)
{
	const char *line = strstr(testing_read_file("/proc/self/cgroup"), line_start);
	if (!line)
		return NULL;
	line += strlen(line_start);
	return testing_format("%.*s", (int)strcspn(line, "\n"), line);
}

bool cgroup_is_version_1(void)
{
	return own_path(":memory:") != NULL;
}

static bool try_writing(const char *cgroup, const char *name, const char *text)
{
	FILE *file = fopen(testing_format("%s/%s", cgroup, name), "w");
	return file && (fputs(text, file) >= 0) & (fclose(file) == 0);
}

void cgroup_set(const char *cgroup, const char *file, long value)
{
	assert_true(try_writing(cgroup, file, testing_format("%ld", value)));
}

/* In version 2 a cgroup with processes cannot limit its children, so ours go beside the test's. */
static const char *usual_parent(void)
{
	if (cgroup_is_version_1())
		return testing_format(MOUNT "/memory%s", own_path(":memory:"));
	return testing_format(
		MOUNT "%s",
		(char *)testing_defer(g_free, g_path_get_dirname(own_path("0::") ?: "/")));
}

static void remove_cgroup(void *folder)
{
	for (int i = 0; i < 2000 && rmdir(folder) < 0 && errno == EBUSY; i++)
		g_usleep(1000);
}

const char *cgroup_create(const char *parent, long limit_mib)
{
	static unsigned count;
	bool is_version_1 = cgroup_is_version_1();
	parent = parent ?: usual_parent();
	const char *cgroup = testing_format("%s/heapcensus-test-%d-%u", parent, getpid(), count++);
	if ((!is_version_1 && !try_writing(parent, "cgroup.subtree_control", "+memory")) ||
	    mkdir(cgroup, 0755) < 0)
		testing_skip("it needs the right to make memory cgroups");
	testing_defer(remove_cgroup, (void *)cgroup);
	if (limit_mib)
		cgroup_set(cgroup, is_version_1 ? "memory.limit_in_bytes" : "memory.max",
			   limit_mib << 20);
	/* A kernel without swap has no such file. */
	try_writing(cgroup, is_version_1 ? "memory.swappiness" : "memory.swap.max", "0");
	return cgroup;
}

const char *cgroup_members(const char *cgroup)
{
	return testing_format("%s/cgroup.procs", cgroup);
}

const char *cgroup_with_limit(long limit_mib)
{
	return cgroup_members(cgroup_create(NULL, limit_mib));
}

static const char *const *concatenate(const char *const *first, const char *const *second)
{
	GPtrArray *words = testing_defer((GDestroyNotify)g_ptr_array_unref, g_ptr_array_new());
	for (; *first; first++)
		g_ptr_array_add(words, (char *)*first);
	for (; *second; second++)
		g_ptr_array_add(words, (char *)*second);
	g_ptr_array_add(words, NULL);
	return (const char *const *)words->pdata;
}

const char *const *cgroup_command(const char *cgroup, const char *const *command)
{
	return concatenate(
		ARGS("sh", "-c", "echo $$ >\"$0\" && exec \"$@\"", cgroup_members(cgroup)),
		command);
}

const char *const *cgroup_contained_command(const char *cgroup, const char *const *command)
{
	if (process_finish(process_start(ARGS("unshare", "-Cm", "true"), NULL))->status != 0)
		testing_skip("it needs the right to make namespaces");
	const char *script =
		testing_format("umount -l " MOUNT " && mount -t %s none " MOUNT " && exec \"$@\"",
			       cgroup_is_version_1() ? "cgroup -o memory" : "cgroup2");
	return cgroup_command(
		cgroup, concatenate(ARGS("unshare", "-Cm", "sh", "-c", script, "sh"), command));
}
