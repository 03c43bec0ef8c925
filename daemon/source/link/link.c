#include "source/link/link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const struct link_kind plain_kind = {
	.read = link_read_fd, .write = link_write_fd, .is_plain = true};

void link_init(struct link *link, const struct link_kind *kind, int read_fd, int write_fd)
{
	*link = (struct link){.kind = kind,
			      .read_fd = read_fd,
			      .write_fd = write_fd,
			      .cancel_fd = -1,
			      .patience_ms = LINK_SILENCE_MS};
	fcntl(read_fd, F_SETFL, fcntl(read_fd, F_GETFL) | O_NONBLOCK);
	fcntl(write_fd, F_SETFL, fcntl(write_fd, F_GETFL) | O_NONBLOCK);
}

struct link *link_create(int fd)
{
	struct link *link = g_new(struct link, 1);
	link_init(link, &plain_kind, fd, fd);
	return link;
}

void link_close_fds(struct link *link)
{
	if (link->write_fd >= 0 && link->write_fd != link->read_fd)
		close(link->write_fd);
	if (link->read_fd >= 0)
		close(link->read_fd);
	link->read_fd = link->write_fd = -1;
}

void link_destroy(struct link *link)
{
	if (link->kind->release)
		link->kind->release(link);
	link_close_fds(link);
	g_free(link);
}

static ssize_t judge_transfer(struct link *link, ssize_t result, GError **error)
{
	if (result > 0)
		return result;
	if (result < 0 && (errno == EAGAIN || errno == EINTR))
		return 0;
	link->hung_up = result == 0 || errno == EPIPE || errno == ECONNRESET;
	error_set(error, ERROR_LINK_LOST, "%s",
		  link->hung_up ? "the stub closed the connection" : g_strerror(errno));
	return -1;
}

ssize_t link_read_fd(struct link *link, void *into, size_t size, GError **error)
{
	return judge_transfer(link, read(link->read_fd, into, size), error);
}

ssize_t link_write_fd(struct link *link, const void *bytes, size_t size, GError **error)
{
	return judge_transfer(link, send(link->write_fd, bytes, size, MSG_NOSIGNAL), error);
}

static bool poll_for(struct link *link, int fd, short events, int timeout_ms, GError **error)
{
	struct pollfd fds[] = {{.fd = fd, .events = events},
			       {.fd = link->cancel_fd, .events = POLLIN}};
	int ready = TEMP_FAILURE_RETRY(poll(fds, G_N_ELEMENTS(fds), timeout_ms));
	if (fds[1].revents)
		return error_set(error, ERROR_CANCELLED, "interrupted");
	if (ready <= 0 && timeout_ms > 0)
		return error_set(error, ERROR_LINK_LOST, "there was no answer for %d s",
				 timeout_ms / 1000);
	return true;
}

bool link_wait(struct link *link, short events, GError **error)
{
	return poll_for(link, events == POLLIN ? link->read_fd : link->write_fd, events,
			link->patience_ms, error);
}

static ssize_t read_ahead(struct link *link, GError **error)
{
	ssize_t size = link->kind->read(link, link->ahead, sizeof(link->ahead), error);
	link->ahead_at = 0;
	link->ahead_end = MAX(size, 0);
	return size;
}

static size_t take_ahead(struct link *link, uint8_t *into, size_t size)
{
	size_t taken = MIN(size, link->ahead_end - link->ahead_at);
	memcpy(into, link->ahead + link->ahead_at, taken);
	link->ahead_at += taken;
	return taken;
}

bool link_read(struct link *link, void *into, size_t size, GError **error)
{
	/* A stream that never runs dry would otherwise never notice. */
	if (size > sizeof(link->ahead) && !poll_for(link, -1, 0, 0, error))
		return false;
	for (size_t done = 0; done < size;) {
		uint8_t *rest = (uint8_t *)into + done;
		if (link->ahead_at < link->ahead_end) {
			done += take_ahead(link, rest, size - done);
			continue;
		}
		bool direct = size - done >= sizeof(link->ahead);
		ssize_t got = direct ? link->kind->read(link, rest, size - done, error)
				     : read_ahead(link, error);
		if (got < 0 || (got == 0 && !link_wait(link, POLLIN, error)))
			return false;
		done += direct ? got : 0;
	}
	return true;
}

bool link_write(struct link *link, const void *bytes, size_t size, GError **error)
{
	for (size_t done = 0; done < size;) {
		ssize_t sent =
			link->kind->write(link, (const uint8_t *)bytes + done, size - done, error);
		if (sent < 0 || (sent == 0 && !link_wait(link, POLLOUT, error)))
			return false;
		done += sent;
	}
	return true;
}

bool link_has_input(struct link *link, GError **error)
{
	return link->ahead_at < link->ahead_end || read_ahead(link, error) > 0;
}
