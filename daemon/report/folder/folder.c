#include "report/folder/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "source/new_file.h"

struct folder {
	char *path;
	int fd;
	bool is_new;
	GArray *appended; /* struct old_size, since the last commit */
};

struct old_size {
	char *name;
	off_t size;
};

static void clear_old_size(void *old)
{
	g_free(((struct old_size *)old)->name);
}

struct folder *folder_open(const char *path, GError **error)
{
	bool is_new = access(path, F_OK) != 0;
	int fd = -1;
	if (g_mkdir_with_parents(path, 0777) != 0 || access(path, W_OK | X_OK) != 0 ||
	    (fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0) {
		error_set(error, ERROR_FAILED,
			  "cannot write to the folder %s: %s; choose another with --output", path,
			  g_strerror(errno));
		return NULL;
	}
	struct folder *folder = g_new(struct folder, 1);
	*folder = (struct folder){g_strdup(path), fd, is_new,
				  ARRAY_WITH_CLEAR(struct old_size, clear_old_size)};
	return folder;
}

void folder_destroy(struct folder *folder)
{
	close(folder->fd);
	g_array_unref(folder->appended);
	g_free(folder->path);
	g_free(folder);
}

bool folder_has(const struct folder *folder, const char *name)
{
	return faccessat(folder->fd, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool fail(const struct folder *folder, const char *name, GError **error)
{
	bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
	return error_set(error, ERROR_FAILED, "cannot write %s/%s: %s; %s", folder->path, name,
			 g_strerror(errno),
			 is_full ? "make room there" : "choose another folder with --output");
}

/* The daemon is often root, so it follows no link that someone else left in the folder. */
static int open_file(const struct folder *folder, const char *name, int flags)
{
	return openat(folder->fd, name, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | flags, 0666);
}

bool folder_claim(struct folder *folder, const char *name, GError **error)
{
	int fd = open_file(folder, name, O_CREAT | O_EXCL);
	return fd >= 0 ? close(fd) == 0 : fail(folder, name, error);
}

/* Closes the file too, since a network file system may report a full disk only then. */
static bool write_and_close(int fd, const GString *text)
{
	int failure = new_file_write_fd(fd, text->str, text->len);
	return close(fd) == 0 && !failure;
}

static void make_parents(const struct folder *folder, const char *name)
{
	for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
		g_autofree char *parent = g_strndup(name, (size_t)(slash - name));
		mkdirat(folder->fd, parent, 0777);
	}
}

bool folder_replace(struct folder *folder, const char *name, const GString *text, GError **error)
{
	static const char draft[] = ".draft";
	make_parents(folder, name);
	int fd = open_file(folder, draft, O_CREAT | O_TRUNC);
	if (fd >= 0 && write_and_close(fd, text) &&
	    renameat(folder->fd, draft, folder->fd, name) == 0)
		return true;
	fail(folder, name, error);
	unlinkat(folder->fd, draft, 0);
	return false;
}

static void cut_back(const struct folder *folder, const char *name, off_t size)
{
	int fd = open_file(folder, name, 0);
	if (fd < 0)
		return;
	/* If even this fails, readers still leave out a last row that was cut short. */
	G_GNUC_UNUSED int ignored = ftruncate(fd, size);
	close(fd);
}

bool folder_append(struct folder *folder, const char *name, const char *header, const GString *rows,
		   GError **error)
{
	int fd = open_file(folder, name, O_CREAT | O_APPEND);
	if (fd < 0)
		return fail(folder, name, error);
	off_t size = lseek(fd, 0, SEEK_END);
	g_autoptr(GString) text = g_string_new(size == 0 ? header : NULL);
	if (!write_and_close(fd, g_string_append_len(text, rows->str, (gssize)rows->len))) {
		fail(folder, name, error);
		cut_back(folder, name, size);
		return false;
	}
	struct old_size old = {g_strdup(name), size};
	g_array_append_val(folder->appended, old);
	return true;
}

void folder_roll_back(struct folder *folder)
{
	for (size_t i = folder->appended->len; i-- > 0;) {
		const struct old_size *old = &g_array_index(folder->appended, struct old_size, i);
		cut_back(folder, old->name, old->size);
	}
	folder_commit(folder);
}

void folder_commit(struct folder *folder)
{
	g_array_set_size(folder->appended, 0);
}

void folder_remove(struct folder *folder, const char *const *names)
{
	for (; *names; names++)
		unlinkat(folder->fd, *names, 0);
	if (folder->is_new)
		rmdir(folder->path);
}
