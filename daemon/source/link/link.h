/*
 * A stream of bytes to and from a stub: pipes, a socket, TLS, or a compressed file. Every wait has
 * a time limit and can be cancelled. A link that has failed once is good only for destroying.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/cleanup.h"
#include "base/error.h"

enum {
	/* Small, since what is read ahead of a block's pages has to be copied once more. */
	LINK_READ_AHEAD = 1024,
	LINK_SILENCE_MS = 30 * 1000,
};

struct link;

/* `read` and `write` never block. They return a count, 0 to be called again later, or -1. */
struct link_kind {
	ssize_t (*read)(struct link *link, void *into, size_t size, GError **error);
	ssize_t (*write)(struct link *link, const void *bytes, size_t size, GError **error);
	void (*release)(struct link *link);
	bool is_plain; /* the stream is what `read_fd` gives */
};

/* A kind with state of its own has this as its first member. */
struct link {
	const struct link_kind *kind;
	int read_fd, write_fd; /* may be one and the same */
	int cancel_fd;         /* once readable, every wait fails; or -1 */
	int patience_ms;       /* the longest silence */
	bool hung_up;          /* the failure was the other side closing */
	size_t ahead_at, ahead_end;
	uint8_t ahead[LINK_READ_AHEAD];
};

/* These take the descriptors over. */
void link_init(struct link *link, const struct link_kind *kind, int read_fd, int write_fd);
struct link *link_create(int fd);
void link_destroy(struct link *link);
DEFINE_CLEANUP(link)

/* All of the bytes, or an error: ERROR_LINK_LOST or ERROR_CANCELLED, but for a file. */
MUST_CHECK bool link_read(struct link *link, void *into, size_t size, GError **error);
MUST_CHECK bool link_write(struct link *link, const void *bytes, size_t size, GError **error);

/* Whether a byte can be read without waiting. False with the error set if none ever will. */
MUST_CHECK bool link_has_input(struct link *link, GError **error);

/* For kinds. `events` is POLLIN or POLLOUT. */
MUST_CHECK bool link_wait(struct link *link, short events, GError **error);
ssize_t link_read_fd(struct link *link, void *into, size_t size, GError **error);
ssize_t link_write_fd(struct link *link, const void *bytes, size_t size, GError **error);
void link_close_fds(struct link *link);
