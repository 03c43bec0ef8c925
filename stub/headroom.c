#include "stub/headroom.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stub/proc.h"

/* Version 1 writes "no limit" as a number near 2^63. */
#define NO_LIMIT (UINT64_C(1) << 62)

enum {
	PATH_SIZE = CGROUP_PATH_SIZE + 64,
	STRICT_OVERCOMMIT = 2,
	HIGHEST_OOM_SCORE = 1000,
};

struct gauge {
	const char *limit, *usage;
};

struct controller {
	struct gauge gauges[2];
	const char *active_file, *inactive_file, *events;
};

static const struct controller version_1 = {
	{{"memory.limit_in_bytes", "memory.usage_in_bytes"},
	 {"memory.memsw.limit_in_bytes", "memory.memsw.usage_in_bytes"}},
	"total_active_file ",
	"total_inactive_file ",
	"memory.oom_control",
};

/* Past memory.high nothing is killed, but the target is made to sleep at each new page. */
static const struct controller version_2 = {
	{{"memory.max", "memory.current"}, {"memory.high", "memory.current"}},
	"active_file ",
	"inactive_file ",
	"memory.events",
};

/* What a cgroup and its visible ancestors allow. */
struct allowance {
	struct headroom headroom;
	bool shares_hidden_limit; /* it has no limit of its own, and may be under a hidden one */
	uint64_t used;            /* by all below the top of the mount, if so */
};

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

static const struct controller *controller_of(const struct cgroup *cgroup)
{
	return cgroup->is_version_1 ? &version_1 : &version_2;
}

void headroom_locate(struct headroom_files *files, const char *proc, pid_t pid)
{
	files->proc = proc;
	files->pid = pid;
	cgroup_find(&files->target, proc, pid, pid);
	if (pid == getpid())
		files->own = files->target;
	else
		cgroup_find(&files->own, proc, getpid(), pid);
}

/* Without cached files, which the kernel drops first. `otherwise` if it cannot be read. */
static uint64_t read_usage(const struct controller *controller, const char *folder,
			   const char *name, uint64_t otherwise)
{
	char path[PATH_SIZE], statistics[PROC_TEXT_SIZE];
	uint64_t used = proc_path_number(join(path, folder, name), UINT64_MAX);
	if (used == UINT64_MAX)
		return otherwise;
	proc_read_path(join(path, folder, "memory.stat"), statistics, sizeof(statistics));
	uint64_t cached = proc_number(statistics, controller->active_file) +
			  proc_number(statistics, controller->inactive_file);
	return used - MIN(used, cached);
}

static void apply_limit(struct headroom *headroom, uint64_t limit, uint64_t used)
{
	headroom->bytes = MIN(headroom->bytes, limit - MIN(limit, used));
	headroom->limit = headroom->limit ? MIN(headroom->limit, limit) : limit;
}

static void measure_level(const struct controller *controller, const char *folder,
			  struct headroom *headroom)
{
	for (size_t i = 0; i < COUNT_OF(controller->gauges); i++) {
		const struct gauge *gauge = &controller->gauges[i];
		char path[PATH_SIZE];
		errno = 0;
		uint64_t limit = proc_path_number(join(path, folder, gauge->limit), NO_LIMIT);
		if (limit < NO_LIMIT)
			apply_limit(headroom, limit,
				    read_usage(controller, folder, gauge->usage, limit));
		else if (errno && errno != ENOENT)
			headroom->is_unknown = true;
	}
}

/* Version 1 tells the lowest limit of all ancestors, though not their usage. 0 if unknown. */
static uint64_t read_inherited_limit(const struct cgroup *cgroup, const char *folder)
{
	char path[PATH_SIZE], statistics[PROC_TEXT_SIZE];
	if (!cgroup->is_version_1)
		return 0;
	proc_read_path(join(path, folder, "memory.stat"), statistics, sizeof(statistics));
	return proc_number(statistics, "hierarchical_memory_limit ");
}

static void measure_hidden(const struct cgroup *cgroup, const char *top,
			   struct allowance *allowance)
{
	const struct controller *controller = controller_of(cgroup);
	struct headroom *headroom = &allowance->headroom;
	uint64_t inherited = read_inherited_limit(cgroup, top);
	if (inherited >= NO_LIMIT || (headroom->limit && !inherited))
		return;
	allowance->shares_hidden_limit = !headroom->limit;
	allowance->used = read_usage(controller, top, controller->gauges[0].usage, inherited);
	if (inherited)
		apply_limit(headroom, inherited, allowance->used);
	else
		headroom->is_unknown = true;
}

static struct allowance measure_cgroup(const struct cgroup *cgroup)
{
	struct allowance allowance = {.headroom.bytes = NO_LIMIT};
	if (!cgroup->folder[0]) {
		allowance.headroom.is_unknown = cgroup->is_partly_hidden;
		allowance.shares_hidden_limit = cgroup->is_partly_hidden;
		return allowance;
	}
	char folder[CGROUP_PATH_SIZE];
	memcpy(folder, cgroup->folder, sizeof(folder));
	for (;; *strrchr(folder, '/') = '\0') {
		measure_level(controller_of(cgroup), folder, &allowance.headroom);
		if (strlen(folder) <= cgroup->mount_length)
			break;
	}
	if (cgroup->is_partly_hidden)
		measure_hidden(cgroup, folder, &allowance);
	return allowance;
}

static struct headroom within_host(const struct headroom_files *files, struct headroom headroom)
{
	char path[PATH_SIZE], text[PROC_TEXT_SIZE];
	headroom.is_unknown = headroom.is_unknown && !headroom.limit;
	if (proc_read_path(join(path, files->proc, "meminfo"), text, sizeof(text)) > 0)
		headroom.bytes = MIN(headroom.bytes, proc_number(text, "MemAvailable:") * KIB);
	else
		headroom.is_unknown = true;
	return headroom;
}

static bool is_in_other_container(const struct headroom_files *files)
{
	return files->own.is_partly_hidden && !cgroup_same_mount(&files->own, &files->target);
}

struct headroom headroom_measure(const struct headroom_files *files)
{
	struct headroom headroom = measure_cgroup(&files->target).headroom;
	if (is_in_other_container(files)) {
		struct allowance own = measure_cgroup(&files->own);
		if (own.shares_hidden_limit)
			headroom.bytes -= MIN(headroom.bytes, own.used);
	}
	return within_host(files, headroom);
}

struct headroom headroom_measure_own(const struct headroom_files *files)
{
	struct allowance own = measure_cgroup(&files->own);
	if (own.shares_hidden_limit && is_in_other_container(files)) {
		struct headroom target = headroom_measure(files);
		own.headroom.bytes = MIN(own.headroom.bytes, target.bytes);
		own.headroom.limit = own.headroom.limit ?: target.limit;
	}
	return within_host(files, own.headroom);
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
	const struct cgroup *cgroup = &files->target;
	int fd = cgroup->folder[0] ? open_in(cgroup->folder, controller_of(cgroup)->events) : -1;
	PROC_LINES(lines, fd >= 0 ? fd : open_in(files->proc, "vmstat"));
	for (const char *line; (line = proc_lines_next(&lines));)
		if (proc_field(line, "oom_kill "))
			return proc_number(line, "oom_kill ");
	return 0;
}

void headroom_offer_as_victim(pid_t pid)
{
	AUTO_CLOSE int score = proc_open(pid, "oom_score_adj", O_WRONLY);
	(void)!write(score, "1000", 4);
}

static long read_oom_score(const struct headroom_files *files, pid_t pid, long otherwise)
{
	char path[PATH_SIZE], text[16];
	snprintf(path, sizeof(path), "%s/%d/oom_score_adj", files->proc, pid);
	return proc_read_path(path, text, sizeof(text)) > 0 ? strtol(text, NULL, 10) : otherwise;
}

/*
 * The kernel takes the largest process, after adding that many thousandths of the limit to each
 * one's size. So only a lead of the whole limit makes sure.
 */
bool headroom_is_victim(const struct headroom_files *files)
{
	return read_oom_score(files, getpid(), 0) -
		       read_oom_score(files, files->pid, HIGHEST_OOM_SCORE) >=
	       HIGHEST_OOM_SCORE;
}
