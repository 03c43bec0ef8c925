#include "source/copiers.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/pool.h"

enum {
	MAX_WORKERS = 4, /* by then the stub is the slowest part */
	/* An eighth of a user's usual quota, past which the target too would get small pipes. */
	MAX_PIECES = 8,
	PIPE_CAPACITY = 1 << 20,
	LEAST_PIECE = 64 << 10,
	FIRST_BYTES = 4 * LINK_READ_AHEAD,
};

/* A pipe, and where its bytes belong. */
struct piece {
	int pipe[2];
	uint8_t *into;
	size_t size;
};

struct copiers {
	struct link *link;
	struct pool *pool; /* NULL if there are no pieces */
	struct piece pieces[MAX_PIECES];
	unsigned count, full;
	int failure; /* an errno value */
};

static void close_pipe(const struct piece *piece)
{
	close(piece->pipe[0]);
	close(piece->pipe[1]);
}

static bool open_pipe(struct piece *piece)
{
	if (pipe2(piece->pipe, O_CLOEXEC | O_NONBLOCK) < 0)
		return false;
	if (fcntl(piece->pipe[0], F_SETPIPE_SZ, PIPE_CAPACITY) >= 0)
		return true;
	close_pipe(piece);
	return false;
}

struct copiers *copiers_create(struct link *link, uint64_t bytes, unsigned workers)
{
	struct copiers *copiers = g_new0(struct copiers, 1);
	copiers->link = link;
	workers = MIN(workers ?: g_get_num_processors(), MAX_WORKERS);
	if (workers < 2 || !link->kind->is_plain || bytes < MAX_PIECES * PIPE_CAPACITY)
		return copiers;
	while (copiers->count < MAX_PIECES && open_pipe(&copiers->pieces[copiers->count]))
		copiers->count++;
	copiers->pool = copiers->count ? pool_create(workers) : NULL;
	return copiers;
}

void copiers_destroy(struct copiers *copiers)
{
	for (unsigned i = 0; i < copiers->count; i++)
		close_pipe(&copiers->pieces[i]);
	g_clear_pointer(&copiers->pool, pool_destroy);
	g_free(copiers);
}

static void copy_piece(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	struct copiers *copiers = context;
	const struct piece *piece = &copiers->pieces[task];
	ssize_t got = read(piece->pipe[0], piece->into, piece->size);
	if (got != (ssize_t)piece->size)
		__atomic_store_n(&copiers->failure, got < 0 ? errno : EFAULT, __ATOMIC_RELAXED);
}

bool copiers_flush(struct copiers *copiers, GError **error)
{
	if (copiers->full)
		pool_run(copiers->pool, copiers->full, copy_piece, copiers);
	copiers->full = 0;
	return !copiers->failure ||
	       error_set(error, ERROR_LINK_LOST, "pages could not be copied: %s",
			 g_strerror(copiers->failure));
}

bool copiers_read(struct copiers *copiers, void *into, size_t size, GError **error)
{
	struct link *link = copiers->link;
	/* This takes what was read ahead, and notices a cancellation. */
	size_t done = copiers->count && size > LEAST_PIECE ? FIRST_BYTES : size;
	if (!link_read(link, into, done, error))
		return false;
	while (size - done >= LEAST_PIECE && link->ahead_at == link->ahead_end) {
		struct piece *piece = &copiers->pieces[copiers->full];
		ssize_t moved = splice(link->read_fd, NULL, piece->pipe[1], NULL, size - done,
				       SPLICE_F_NONBLOCK);
		if (moved > 0) {
			piece->into = (uint8_t *)into + done;
			piece->size = moved;
			done += moved;
			if (++copiers->full == copiers->count && !copiers_flush(copiers, error))
				return false;
		} else if (moved == 0 || errno != EAGAIN) {
			break; /* an ordinary read will do, or tell why not */
		} else if (!link_wait(link, POLLIN, error)) {
			return false;
		}
	}
	return link_read(link, (uint8_t *)into + done, size - done, error);
}
