/* The stub's socket, and the mapping by which a daemon finds it. */
#pragma once

#include <limits.h>

#include "stub/common.h"

struct listener {
	int fd;
	char path[PATH_MAX]; /* absolute */
	ino_t inode;
	void *marker;
};

/* `pattern` is a path, in which "%p" is the process id, or NULL. Returns 0 or an errno. */
MUST_CHECK int listener_open(struct listener *listener, const char *pattern);

/* Returns a connection from this user or root, or -1. */
int listener_accept(const struct listener *listener, pid_t *peer);

/* From any thread. */
void listener_unlink(const struct listener *listener);
void listener_close(struct listener *listener);
