#include "stub/inside/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "proto/rendezvous.h"

enum {
	BACKLOG = 16,
	MAX_MEMFD_NAME = 249,
};

static int choose_default(char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, RENDEZVOUS_DEFAULT_FOLDER, geteuid());
	struct stat folder;
	if ((mkdir(path, S_IRWXU) < 0 && errno != EEXIST) || lstat(path, &folder) < 0)
		return errno;
	/* Anyone may have made it first. */
	if (!S_ISDIR(folder.st_mode) || folder.st_uid != geteuid() ||
	    folder.st_mode & (S_IWGRP | S_IWOTH))
		return EACCES;
	snprintf(path, PATH_MAX, RENDEZVOUS_DEFAULT_SOCKET, geteuid(), getpid());
	return 0;
}

static int expand(char path[PATH_MAX], const char *pattern)
{
	enum {
		MAX_PID_DIGITS = 10
	};
	size_t length = 0;
	if (pattern[0] != '/') {
		if (!getcwd(path, PATH_MAX - 1))
			return errno;
		length = strlen(path);
		path[length++] = '/';
	}
	for (; *pattern; pattern++) {
		if (length + MAX_PID_DIGITS >= PATH_MAX)
			return ENAMETOOLONG;
		if (pattern[0] == '%' && pattern[1] == 'p') {
			length +=
				(size_t)snprintf(path + length, PATH_MAX - length, "%d", getpid());
			pattern++;
		} else {
			path[length++] = *pattern;
		}
	}
	path[length] = '\0';
	return 0;
}

/* An address is far shorter than a path, so a long one goes by way of its folder's descriptor. */
static int make_address(char *path, struct sockaddr_un *address, int *folder)
{
	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	size_t room = sizeof(address->sun_path);
	if (strlen(path) < room) {
		memcpy(address->sun_path, path, strlen(path));
		return 0;
	}
	char *name = strrchr(path, '/');
	*name = '\0';
	*folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	*name = '/';
	if (*folder < 0)
		return errno;
	int length = snprintf(address->sun_path, room, "/proc/thread-self/fd/%d%s", *folder, name);
	return (size_t)length < room ? 0 : ENAMETOOLONG;
}

/* It was left by a process that was killed, or by this one before an exec. */
static bool is_abandoned(const char *path, const struct sockaddr_un *address)
{
	struct stat file;
	AUTO_CLOSE int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (lstat(path, &file) < 0 || !S_ISSOCK(file.st_mode))
		return false;
	if (connect(probe, (const struct sockaddr *)address, sizeof(*address)) < 0)
		return errno == ECONNREFUSED;
	/* A helper from before the exec may not have let go of it yet. */
	struct ucred owner = {0};
	socklen_t size = sizeof(owner);
	return getsockopt(probe, SOL_SOCKET, SO_PEERCRED, &owner, &size) == 0 &&
	       owner.pid == getpid();
}

static int bind_to_path(struct listener *listener)
{
	struct sockaddr_un address;
	AUTO_CLOSE int folder = -1;
	int error = make_address(listener->path, &address, &folder);
	if (error)
		return error;
	if (is_abandoned(listener->path, &address))
		unlink(listener->path);
	/* The file gets the socket's mode, so it is never open to others. */
	struct stat file;
	listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (listener->fd < 0 || fchmod(listener->fd, S_IRUSR | S_IWUSR) < 0 ||
	    bind(listener->fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(listener->fd, BACKLOG) < 0 || lstat(listener->path, &file) < 0)
		return errno;
	listener->inode = file.st_ino;
	return 0;
}

/* Without it a daemon can still be given the path. A forked child has no stub, and no marker. */
static void *map_marker(const char *path)
{
	char name[MAX_MEMFD_NAME + 1];
	if ((size_t)snprintf(name, sizeof(name), RENDEZVOUS_MARKER "%s", path) >= sizeof(name))
		return MAP_FAILED;
	AUTO_CLOSE int file = memfd_create(name, MFD_CLOEXEC);
	void *marker = mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE, file, 0);
	if (marker != MAP_FAILED)
		madvise(marker, PAGE_BYTES, MADV_DONTFORK);
	return marker;
}

int listener_open(struct listener *listener, const char *pattern)
{
	listener->fd = -1;
	int error = pattern ? expand(listener->path, pattern) : choose_default(listener->path);
	if (!error)
		error = bind_to_path(listener);
	if (error)
		descriptor_close(&listener->fd);
	else
		listener->marker = map_marker(listener->path);
	return error;
}

int listener_accept(const struct listener *listener, pid_t *peer)
{
	int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct ucred who = {0};
	socklen_t size = sizeof(who);
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &who, &size) < 0 ||
	    (who.uid != 0 && who.uid != geteuid()))
		descriptor_close(&fd);
	*peer = who.pid;
	return fd;
}

void listener_unlink(const struct listener *listener)
{
	struct stat file;
	if (lstat(listener->path, &file) == 0 && file.st_ino == listener->inode)
		unlink(listener->path);
}

void listener_close(struct listener *listener)
{
	listener_unlink(listener);
	descriptor_close(&listener->fd);
	if (listener->marker != MAP_FAILED)
		munmap(listener->marker, PAGE_BYTES);
}
