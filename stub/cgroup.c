#include "stub/cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stub/proc.h"

enum {
	MAX_UNNAMED_LEVELS = 16
};

struct search {
	const char *proc;
	pid_t member;
	char path[CGROUP_PATH_SIZE]; /* as /proc names it: from the top of our cgroup namespace */
	struct cgroup found;
};

static int open_of(const char *proc, pid_t pid, const char *name)
{
	char path[CGROUP_PATH_SIZE];
	snprintf(path, sizeof(path), "%s/%d/%s", proc, pid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* Puts two more parts after the first `length` bytes. False if they do not fit. */
static bool extend(char path[CGROUP_PATH_SIZE], size_t length, const char *one, const char *other)
{
	size_t left = CGROUP_PATH_SIZE - length;
	return (size_t)snprintf(path + length, left, "%s%s", one, other) < left;
}

static bool lists_memory(char *list)
{
	for (const char *item; (item = strsep(&list, ","));)
		if (strcmp(item, "memory") == 0)
			return true;
	return false;
}

/* Lines are ID:CONTROLLERS:PATH, and version 2's has none. False if there are no memory cgroups. */
static bool read_membership(struct search *search)
{
	int fd = open_of(search->proc, search->member, "cgroup");
	if (fd < 0)
		return errno != ENOENT;
	PROC_LINES(lines, fd);
	bool is_member = false, *is_version_1 = &search->found.is_version_1;
	for (char *line; !*is_version_1 && (line = proc_lines_next(&lines));) {
		strsep(&line, ":");
		char *controllers = strsep(&line, ":");
		if (!line || (*controllers && !(*is_version_1 = lists_memory(controllers))))
			continue;
		is_member = true;
		if (!extend(search->path, 0, line, ""))
			search->path[0] = '\0';
	}
	return is_member || lines.failed;
}

static bool holds_member(const struct search *search)
{
	char path[CGROUP_PATH_SIZE];
	if (!extend(path, 0, search->found.folder,
		    search->found.is_version_1 ? "/tasks" : "/cgroup.threads"))
		return false;
	PROC_LINES(lines, open(path, O_RDONLY | O_CLOEXEC));
	for (const char *line; (line = proc_lines_next(&lines));)
		if (strtol(line, NULL, 10) == search->member)
			return true;
	return false;
}

/* /proc does not name the levels above our namespace, so each of their folders is tried. */
static bool descend(struct search *search, int unnamed_levels, const char *rest)
{
	char *folder = search->found.folder, entries[2048] __attribute__((aligned(8)));
	size_t length = strlen(folder);
	if (!unnamed_levels)
		return extend(folder, length, rest, "") && holds_member(search);
	AUTO_CLOSE int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	for (ssize_t size; (size = syscall(SYS_getdents64, fd, entries, sizeof(entries))) > 0;)
		for (ssize_t at = 0; at < size;) {
			const struct dirent *entry = (const void *)(entries + at);
			at += entry->d_reclen;
			if (entry->d_type == DT_DIR && entry->d_name[0] != '.' &&
			    extend(folder, length, "/", entry->d_name) &&
			    descend(search, unnamed_levels - 1, rest))
				return true;
		}
	return false;
}

/* Skips the leading "/.." parts and returns their number. A path of just "/" becomes empty. */
static int skip_levels_up(const char **path)
{
	int levels = 0;
	for (; strncmp(*path, "/..", 3) == 0 && (!(*path)[3] || (*path)[3] == '/'); *path += 3)
		levels++;
	*path += strcmp(*path, "/") == 0;
	return levels;
}

/* `root` is the cgroup that the mount shows at its top. */
static bool find_below(struct search *search, const char *root)
{
	const char *path = search->path;
	int unnamed_levels = skip_levels_up(&root) - skip_levels_up(&path);
	if (unnamed_levels)
		return unnamed_levels > 0 && unnamed_levels <= MAX_UNNAMED_LEVELS && !*root &&
		       descend(search, unnamed_levels, path);
	size_t shared = strlen(root);
	return strncmp(path, root, shared) == 0 && (!path[shared] || path[shared] == '/') &&
	       extend(search->found.folder, search->found.mount_length, path + shared, "") &&
	       access(search->found.folder, F_OK) == 0;
}

/* In version 1 only the real root has the one file, and in version 2 only it lacks the other. */
static bool is_real_root(const char *mount, bool is_version_1)
{
	char path[CGROUP_PATH_SIZE];
	if (!extend(path, 0, mount, is_version_1 ? "/release_agent" : "/cgroup.events"))
		return false;
	bool exists = access(path, F_OK) == 0;
	return is_version_1 ? exists : !exists && errno == ENOENT;
}

/* ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS */
static bool try_mount(struct search *search, const char *prefix, char *line)
{
	struct cgroup *found = &search->found;
	char *tail = strstr(line, found->is_version_1 ? " - cgroup " : " - cgroup2 ");
	if (!tail || (found->is_version_1 && !lists_memory(strrchr(tail, ' ') + 1)))
		return false;
	for (int i = 0; i < 3; i++)
		strsep(&line, " ");
	const char *root = strsep(&line, " "), *point = strsep(&line, " ");
	if (!root || !point || !extend(found->folder, 0, prefix, point))
		return false;
	found->mount_length = strlen(found->folder);
	found->is_partly_hidden = !is_real_root(found->folder, found->is_version_1);
	return find_below(search, root);
}

/* `prefix` leads to the root folder of the process whose mounts these are. */
static void try_mounts(struct search *search, pid_t owner, const char *prefix, struct cgroup *best)
{
	PROC_LINES(mounts, open_of(search->proc, owner, "mountinfo"));
	for (char *line; best->is_partly_hidden && (line = proc_lines_next(&mounts));)
		if (try_mount(search, prefix, line) &&
		    (!best->folder[0] || !search->found.is_partly_hidden))
			*best = search->found;
}

void cgroup_find(struct cgroup *cgroup, const char *proc, pid_t member, pid_t target)
{
	struct search search = {.proc = proc, .member = member};
	*cgroup = (struct cgroup){.is_partly_hidden = read_membership(&search)};
	if (!search.path[0])
		return;
	try_mounts(&search, getpid(), "", cgroup);
	char root[CGROUP_PATH_SIZE];
	snprintf(root, sizeof(root), "%s/%d/root", proc, target);
	try_mounts(&search, target, root, cgroup);
}

bool cgroup_same_mount(const struct cgroup *one, const struct cgroup *other)
{
	return one->mount_length == other->mount_length &&
	       strncmp(one->folder, other->folder, one->mount_length) == 0;
}
