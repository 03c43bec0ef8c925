#include "stub/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
	PATH_SIZE = 96
};

static const char *path_of(char path[PATH_SIZE], pid_t pid, const char *name)
{
	snprintf(path, PATH_SIZE, "/proc/%d/%s", pid, name);
	return path;
}

int proc_open(pid_t pid, const char *name, int flags)
{
	char path[PATH_SIZE];
	return open(path_of(path, pid, name), flags | O_CLOEXEC);
}

ssize_t proc_read_path(const char *path, char *text, size_t size)
{
	text[0] = '\0';
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -1;
	ssize_t length = TEMP_FAILURE_RETRY(read(fd, text, size - 1));
	text[MAX(length, 0)] = '\0';
	return length;
}

ssize_t proc_read(pid_t pid, const char *name, char *text, size_t size)
{
	char path[PATH_SIZE];
	return proc_read_path(path_of(path, pid, name), text, size);
}

bool proc_read_status(pid_t tid, char status[PROC_TEXT_SIZE])
{
	PROC_LINES(lines, proc_open(tid, "status", O_RDONLY));
	size_t size = 0;
	bool fits = true;
	for (const char *line; fits && (line = proc_lines_next(&lines));) {
		if (proc_field(line, "Groups:"))
			continue;
		size += (size_t)snprintf(status + size, PROC_TEXT_SIZE - size, "%s\n", line);
		fits = size < PROC_TEXT_SIZE;
	}
	if (fits && size && !lines.failed)
		return true;
	status[0] = '\0';
	return false;
}

/* Other errors, such as a lack of descriptors, say nothing about the thread. */
static bool means_gone(int error)
{
	return error == ENOENT || error == ESRCH;
}

const char *proc_field(const char *text, const char *name)
{
	size_t length = strlen(name);
	while (strncmp(text, name, length) != 0) {
		text = strchr(text, '\n');
		if (!text)
			return NULL;
		text++;
	}
	return text + length + strspn(text + length, " \t");
}

uint64_t proc_number(const char *text, const char *name)
{
	const char *value = proc_field(text, name);
	return value ? strtoull(value, NULL, 10) : 0;
}

uint64_t proc_path_number(const char *path, uint64_t otherwise)
{
	char text[32], *end;
	proc_read_path(path, text, sizeof(text));
	uint64_t number = strtoull(text, &end, 10);
	return end == text ? otherwise : number;
}

/* From the third field on. The second is the name, which may hold anything. */
static const char *read_stat(pid_t tid, char *text, size_t size)
{
	/* A thread's own file, unlike the process's, does not visit every other thread. */
	char name[32];
	snprintf(name, sizeof(name), "task/%d/stat", tid);
	if (proc_read(tid, name, text, size) < 0 && !means_gone(errno))
		return "?";
	const char *name_end = strrchr(text, ')');
	return name_end && name_end[1] ? name_end + 2 : "";
}

uint64_t proc_stat_field(pid_t pid, int field)
{
	char text[2048];
	const char *at = read_stat(pid, text, sizeof(text));
	for (int i = 3; i < field && at; i++)
		at = *at ? strchr(at + 1, ' ') : NULL;
	return at ? strtoull(at, NULL, 10) : 0;
}

char proc_state(pid_t tid)
{
	char text[2048];
	return *read_stat(tid, text, sizeof(text));
}

bool proc_is_dead(pid_t tid)
{
	char state = proc_state(tid);
	return state == 0 || state == 'Z' || state == 'X';
}

pid_t proc_tracer(pid_t tid)
{
	char status[PROC_TEXT_SIZE];
	proc_read_status(tid, status);
	return (pid_t)proc_number(status, "TracerPid:");
}

char *proc_name(pid_t tid, char name[PROC_NAME_SIZE])
{
	ssize_t length = proc_read(tid, "comm", name, PROC_NAME_SIZE);
	if (length > 0)
		name[length - 1] = '\0';
	return name;
}

bool proc_same_link(pid_t one, const char *one_name, pid_t other, const char *other_name)
{
	char path[PATH_SIZE];
	struct stat first, second;
	return stat(path_of(path, one, one_name), &first) == 0 &&
	       stat(path_of(path, other, other_name), &second) == 0 &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool may_have_memory(pid_t tid)
{
	char text[32];
	if (proc_read(tid, "statm", text, sizeof(text)) < 0)
		return !means_gone(errno);
	return strtoull(text, NULL, 10) != 0;
}

pid_t proc_live_thread(pid_t pid)
{
	if (may_have_memory(pid))
		return pid;
	PROC_IDS(threads, pid);
	pid_t tid;
	while ((tid = proc_ids_next(&threads)) && !may_have_memory(tid))
		;
	return tid;
}

struct proc_sizes proc_sizes(pid_t pid)
{
	char text[256], *next;
	proc_read(pid, "statm", text, sizeof(text));
	uint64_t mapped = strtoull(text, &next, 10);
	return (struct proc_sizes){mapped * PAGE_BYTES, strtoull(next, NULL, 10) * PAGE_BYTES};
}

bool proc_read_memory(int memory, target_addr address, void *into, size_t size)
{
	return pread(memory, into, size, (off_t)address) == (ssize_t)size;
}

void proc_ids_open(struct proc_ids *ids, pid_t pid)
{
	ids->fd = pid ? proc_open(pid, "task", O_RDONLY) : open("/proc", O_RDONLY | O_CLOEXEC);
	ids->failed = false;
	ids->at = ids->size = 0;
}

pid_t proc_ids_next(struct proc_ids *ids)
{
	for (;;) {
		if (ids->at == ids->size) {
			ssize_t size = syscall(SYS_getdents64, ids->fd, ids->entries,
					       sizeof(ids->entries));
			ids->failed = size < 0 && !means_gone(errno);
			if (size <= 0)
				return 0;
			ids->at = 0;
			ids->size = (size_t)size;
		}
		const struct dirent *entry = (const void *)(ids->entries + ids->at);
		ids->at += entry->d_reclen;
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
		if (id > 0)
			return id;
	}
}

void proc_ids_close(struct proc_ids *ids)
{
	descriptor_close(&ids->fd);
}

void proc_lines_open(struct proc_lines *lines, int fd)
{
	lines->fd = fd;
	lines->failed = lines->has_left_out = false;
	lines->at = lines->size = 0;
}

char *proc_lines_next(struct proc_lines *lines)
{
	if (lines->fd < 0) {
		lines->failed = true;
		return NULL;
	}
	for (bool too_long = false;;) {
		char *start = lines->text + lines->at;
		size_t left = lines->size - lines->at;
		char *end = memchr(start, '\n', left);
		if (end) {
			*end = '\0';
			lines->at += (size_t)(end + 1 - start);
			if (!too_long)
				return start;
			too_long = false;
			continue;
		}
		if (left == sizeof(lines->text)) {
			too_long = lines->has_left_out = true;
			left = 0;
		}
		memmove(lines->text, start, left);
		ssize_t size = TEMP_FAILURE_RETRY(
			read(lines->fd, lines->text + left, sizeof(lines->text) - left));
		lines->failed = size < 0;
		lines->at = 0;
		lines->size = left + (size_t)MAX(size, 0);
		if (size <= 0)
			return NULL;
	}
}

void proc_lines_close(struct proc_lines *lines)
{
	descriptor_close(&lines->fd);
}
