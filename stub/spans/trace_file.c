#include "stub/spans/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/trace.h"

enum {
	/* A program that is always process 1 of its container has the same name each time. */
	MAX_NAMESAKES = 10000
};

static char path[PATH_MAX];
static _Atomic pid_t owner;
static pid_t opened_in;
static int fd;
static uint64_t written;

static int create_new(const char *folder)
{
	for (int twin = 1; twin <= MAX_NAMESAKES; twin++) {
		char suffix[16] = "";
		if (twin > 1)
			snprintf(suffix, sizeof(suffix), "-%d", twin);
		if (snprintf(path, sizeof(path), "%s/%.64s-%d%s.trace", folder,
			     program_invocation_short_name, getpid(),
			     suffix) >= (int)sizeof(path)) {
			errno = ENAMETOOLONG;
			break;
		}
		int created = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (created >= 0 || errno != EEXIST)
			return created;
	}
	return -1;
}

int trace_file_create(const char *folder)
{
	static char absolute[PATH_MAX];
	if (trace_file_is_open())
		return EALREADY;
	AUTO_CLOSE int created = realpath(folder, absolute) ? create_new(absolute) : -1;
	if (created < 0)
		return errno;
	struct trace_header header = {.version = TRACE_VERSION};
	__builtin_memcpy(header.magic, TRACE_MAGIC, sizeof(header.magic));
	if (write(created, &header, sizeof(header)) != sizeof(header)) {
		unlink(path);
		return ENOSPC;
	}
	owner = getpid();
	return 0;
}

bool trace_file_is_open(void)
{
	pid_t pid = owner;
	return pid && pid == getpid();
}

static void give_up(void)
{
	descriptor_close(&fd);
	opened_in = 0;
	owner = 0;
}

bool trace_file_take_over(void)
{
	if (!trace_file_is_open() || opened_in == owner)
		return false;
	opened_in = owner;
	written = 0;
	fd = open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		give_up();
	return fd >= 0;
}

/* After a short write nothing more could be read, so the file ends there, as after a crash. */
void trace_file_write(const void *records, size_t size)
{
	if (opened_in != getpid())
		return;
	written += size;
	if (write(fd, records, size) != (ssize_t)size)
		give_up();
}

bool trace_file_is_full(void)
{
	return written > TRACE_MAX_EVENT_BYTES;
}

void trace_file_finish(void)
{
	struct trace_record end = {.kind = TRACE_END, .size = sizeof(end)};
	trace_file_write(&end, sizeof(end));
	if (opened_in == getpid())
		give_up();
}
