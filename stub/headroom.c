#include "stub/headroom.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "stub/proc.h"

/* Version 1 writes "no limit" as a number near 2^63. */
#define NO_LIMIT (UINT64_C(1) << 62)

enum {
	PATH_SIZE = HEADROOM_PATH_SIZE + 64,
	STRICT_OVERCOMMIT = 2,
};

struct controller {
	const char *limit, *usage, *active_file, *inactive_file, *events;
};

static const struct controller version_1 = {"memory.limit_in_bytes", "memory.usage_in_bytes",
					    "total_active_file ", "total_inactive_file ",
					    "memory.oom_control"};
static const struct controller version_2 = {"memory.max", "memory.current", "active_file ",
					    "inactive_file ", "memory.events"};

static const char *join(char path[PATH_SIZE], const char *folder, const char *name)
{
	snprintf(path, PATH_SIZE, "%s/%s", folder, name);
	return path;
}

static int open_in(const char *folder, const char *name)
{
	char path[PATH_SIZE];
	return open(join(path, folder, name), O_RDONLY | O_CLOEXEC);
}

static bool lists_memory(char *list)
{
	for (const char *item; (item = strsep(&list, ","));)
		if (strcmp(item, "memory") == 0)
			return true;
	return false;
}

/* Lines are ID:CONTROLLERS:PATH, and version 2's has no controllers. */
static void read_membership(struct headroom_files *files, pid_t pid, char group[HEADROOM_PATH_SIZE])
{
	char name[32];
	snprintf(name, sizeof(name), "%d/cgroup", pid);
	PROC_LINES(lines, open_in(files->proc, name));
	for (char *line; !files->is_version_1 && (line = proc_lines_next(&lines));) {
		strsep(&line, ":");
		char *controllers = strsep(&line, ":");
		if (!line)
			continue;
		files->is_version_1 = *controllers && lists_memory(controllers);
		if (files->is_version_1 || !*controllers)
			snprintf(group, HEADROOM_PATH_SIZE, "%s", line);
	}
}

/* ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS */
static bool try_mount(struct headroom_files *files, char *line, const char *group)
{
	char *tail = strstr(line, files->is_version_1 ? " - cgroup " : " - cgroup2 ");
	if (!tail || (files->is_version_1 && !lists_memory(strrchr(tail, ' ') + 1)))
		return false;
	for (int i = 0; i < 3; i++)
		strsep(&line, " ");
	const char *root = strsep(&line, " "), *point = strsep(&line, " ");
	if (!root || !point)
		return false;
	size_t shared = strcmp(root, "/") == 0 ? 0 : strlen(root);
	if (strncmp(group, root, shared) != 0 || (group[shared] && group[shared] != '/') ||
	    strncmp(group + shared, "/..", 3) == 0)
		return false;
	files->mount_length = strlen(point);
	return snprintf(files->cgroup, sizeof(files->cgroup), "%s%s", point, group + shared) > 0;
}

void headroom_locate(struct headroom_files *files, const char *proc, pid_t pid)
{
	*files = (struct headroom_files){0};
	snprintf(files->proc, sizeof(files->proc), "%s", proc);
	char group[HEADROOM_PATH_SIZE] = "";
	read_membership(files, pid, group);
	PROC_LINES(mounts, open_in(proc, "self/mountinfo"));
	for (char *line; group[0] && (line = proc_lines_next(&mounts));)
		if (try_mount(files, line, group))
			return;
	/* A cgroup beside our own namespace's shows only in the target's mounts. */
	if (strncmp(group, "/..", 3) == 0)
		files->mount_length = (size_t)snprintf(files->cgroup, sizeof(files->cgroup),
						       "%s/%d/root/sys/fs/cgroup%s", proc, pid,
						       files->is_version_1 ? "/memory" : "");
}

static void measure_cgroup(const struct controller *controller, const char *folder,
			   struct headroom *headroom)
{
	char path[PATH_SIZE], statistics[PROC_TEXT_SIZE];
	uint64_t limit = proc_path_number(join(path, folder, controller->limit), NO_LIMIT);
	if (limit >= NO_LIMIT)
		return;
	uint64_t used = proc_path_number(join(path, folder, controller->usage), 0);
	/* The kernel drops cached files before it kills. */
	proc_read_path(join(path, folder, "memory.stat"), statistics, sizeof(statistics));
	uint64_t cached = proc_number(statistics, controller->active_file) +
			  proc_number(statistics, controller->inactive_file);
	used -= MIN(used, cached);
	headroom->bytes = MIN(headroom->bytes, limit - MIN(limit, used));
	headroom->limit = headroom->limit ? MIN(headroom->limit, limit) : limit;
}

static const struct controller *controller_of(const struct headroom_files *files)
{
	return files->is_version_1 ? &version_1 : &version_2;
}

struct headroom headroom_measure(const struct headroom_files *files)
{
	char path[PATH_SIZE], text[PROC_TEXT_SIZE], folder[HEADROOM_PATH_SIZE];
	struct headroom headroom = {NO_LIMIT, 0};
	if (proc_read_path(join(path, files->proc, "meminfo"), text, sizeof(text)) > 0)
		headroom.bytes = proc_number(text, "MemAvailable:") * KIB;
	memcpy(folder, files->cgroup, sizeof(folder));
	while (folder[0] && strlen(folder) >= files->mount_length) {
		measure_cgroup(controller_of(files), folder, &headroom);
		char *last = strrchr(folder, '/');
		*(last ? last : folder) = '\0';
	}
	return headroom;
}

uint64_t headroom_to_commit(const struct headroom_files *files)
{
	char path[PATH_SIZE], text[PROC_TEXT_SIZE];
	if (proc_path_number(join(path, files->proc, "sys/vm/overcommit_memory"), 0) !=
	    STRICT_OVERCOMMIT)
		return UINT64_MAX;
	proc_read_path(join(path, files->proc, "meminfo"), text, sizeof(text));
	uint64_t limit = proc_number(text, "CommitLimit:");
	return (limit - MIN(limit, proc_number(text, "Committed_AS:"))) * KIB;
}

uint64_t headroom_oom_kills(const struct headroom_files *files)
{
	int fd = files->cgroup[0] ? open_in(files->cgroup, controller_of(files)->events) : -1;
	PROC_LINES(lines, fd >= 0 ? fd : open_in(files->proc, "vmstat"));
	for (const char *line; (line = proc_lines_next(&lines));)
		if (proc_field(line, "oom_kill "))
			return proc_number(line, "oom_kill ");
	return 0;
}
