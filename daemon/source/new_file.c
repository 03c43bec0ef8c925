#include "source/new_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct new_file {
	char *path;
	char *final_path; /* with links followed; NULL for a stream */
	char *draft_path; /* its name until then, if it has one */
	int fd;
};

static char *draft_name(const struct new_file *file)
{
	return g_strdup_printf("%s.%08x.partial", file->final_path, g_random_int());
}

/* With no name, nothing is left even after a SIGKILL. Not every file system allows that. */
static int open_draft(struct new_file *file)
{
	g_autofree char *folder = g_path_get_dirname(file->final_path);
	int fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
		return fd;
	file->draft_path = draft_name(file);
	return open(file->draft_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
}

static bool fail(const struct new_file *file, int failure, GError **error)
{
	return error_set(
		error, ERROR_FAILED, "cannot write %s: %s; %s", file->path, g_strerror(failure),
		failure == ENOSPC || failure == EDQUOT ? "make room, or choose another place"
						       : "choose another place");
}

struct new_file *new_file_create(const char *path, GError **error)
{
	struct new_file *file = g_new0(struct new_file, 1);
	file->path = g_strdup(path);
	struct stat status;
	if (strcmp(path, "-") == 0) {
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else {
		file->final_path = realpath(path, NULL) ?: g_strdup(path);
		file->fd = open_draft(file);
	}
	if (file->fd < 0)
		fail(file, errno, error);
	else if (isatty(file->fd))
		error_set(error, ERROR_USAGE,
			  "a snapshot is not for a terminal; give -o a file's name");
	else
		return file;
	new_file_destroy(file);
	return NULL;
}

void new_file_destroy(struct new_file *file)
{
	if (file->fd >= 0 && file->draft_path)
		unlink(file->draft_path);
	if (file->fd >= 0)
		close(file->fd);
	g_free(file->path);
	g_free(file->final_path);
	g_free(file->draft_path);
	g_free(file);
}

int new_file_write_fd(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
		if (written < 0)
			return errno;
		done += written;
	}
	return 0;
}

bool new_file_write(struct new_file *file, const void *bytes, size_t size, GError **error)
{
	int failure = new_file_write_fd(file->fd, bytes, size);
	return !failure || fail(file, failure, error);
}

bool new_file_finish(struct new_file *file, GError **error)
{
	if (!file->final_path)
		return true;
	if (fsync(file->fd) != 0)
		return fail(file, errno, error);
	/* A link cannot replace a file, so there are two steps. */
	if (!file->draft_path) {
		g_autofree char *unnamed = g_strdup_printf("/proc/self/fd/%d", file->fd);
		g_autofree char *draft = draft_name(file);
		if (linkat(AT_FDCWD, unnamed, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) != 0)
			return fail(file, errno, error);
		file->draft_path = g_steal_pointer(&draft);
	}
	if (rename(file->draft_path, file->final_path) != 0)
		return fail(file, errno, error);
	g_clear_pointer(&file->draft_path, g_free);
	return true;
}
