#include "stub/link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "stub/scratch.h"

enum {
	PIPE_SIZE = 1 << 20,
	SOCKET_BUFFER_SIZE = 4 << 20,
};

/* Larger buffers are only faster, so a refusal does not matter. */
static void enlarge(int fd)
{
	int family = 0, size = SOCKET_BUFFER_SIZE;
	socklen_t length = sizeof(family);
	if (getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &length) < 0)
		fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
	else if (family == AF_UNIX)
		setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size));
}

void link_open(struct link *link, int input, int output)
{
	memset(link, 0, offsetof(struct link, incoming));
	link->input = input;
	link->output = output;
	link->wait_slice = 10 * MILLISECONDS;
	fcntl(input, F_SETFL, fcntl(input, F_GETFL) | O_NONBLOCK);
	fcntl(output, F_SETFL, fcntl(output, F_GETFL) | O_NONBLOCK);
	enlarge(output);
	link_send_bytes(link, FRAME_MAGIC, FRAME_MAGIC_SIZE);
}

static void *allocate(void *context, size_t size)
{
	(void)context;
	return scratch_alloc(size);
}

static void keep(void *context, void *memory)
{
	(void)context;
	(void)memory;
}

static size_t part_size(const struct link *link)
{
	switch (link->part) {
	case LINK_IN_MAGIC:
		return FRAME_MAGIC_SIZE;
	case LINK_IN_HEADER:
		return FRAME_HEADER_SIZE;
	case LINK_IN_MESSAGE:
		return link->header.message_size;
	default:
		return link->header.payload_size;
	}
}

/* LINK_REQUEST here means that the part is whole. No request has a payload, so that is dropped. */
static enum link_result receive_part(struct link *link)
{
	while (link->received < part_size(link)) {
		uint8_t dropped[4096], *into = dropped;
		size_t size = part_size(link) - link->received;
		if (link->part == LINK_IN_PAYLOAD)
			size = MIN(size, sizeof(dropped));
		else
			into = link->incoming + link->received;
		ssize_t got = TEMP_FAILURE_RETRY(read(link->input, into, size));
		if (got <= 0)
			return got < 0 && errno == EAGAIN ? LINK_NOTHING_YET : LINK_CLOSED;
		link->received += (size_t)got;
	}
	link->received = 0;
	return LINK_REQUEST;
}

static bool accept_part(struct link *link, Wire__Request **request, struct failure *failure)
{
	switch (link->part) {
	case LINK_IN_MAGIC:
		link->part = LINK_IN_HEADER;
		return memcmp(link->incoming, FRAME_MAGIC, FRAME_MAGIC_SIZE) == 0 ||
		       failure_set(
			       failure, FAILURE_BAD_REQUEST,
			       "this is a heapcensus stub; talk to it with the heapcensus command");
	case LINK_IN_HEADER:
		link->part = LINK_IN_MESSAGE;
		return frame_header_decode(link->incoming, FRAME_MAX_REQUEST, &link->header) ||
		       failure_set(
			       failure, FAILURE_BAD_REQUEST,
			       "a request of %u + %u bytes is past the limit of %u + %u; check that nothing else writes to the link",
			       link->header.message_size, link->header.payload_size,
			       FRAME_MAX_REQUEST, FRAME_MAX_PAYLOAD);
	case LINK_IN_MESSAGE:
		link->part = LINK_IN_PAYLOAD;
		return true;
	default:
		link->part = LINK_IN_HEADER;
		*request = wire__request__unpack(&(ProtobufCAllocator){allocate, keep, NULL},
						 link->header.message_size, link->incoming);
		return *request ||
		       failure_set(
			       failure, FAILURE_BAD_REQUEST,
			       "a request is malformed; check that nothing else writes to the link");
	}
}

enum link_result link_receive(struct link *link, Wire__Request **request, struct failure *failure)
{
	for (*request = NULL; !*request;) {
		enum link_result result = receive_part(link);
		if (result != LINK_REQUEST)
			return result;
		if (!accept_part(link, request, failure))
			return LINK_REFUSED;
	}
	return LINK_REQUEST;
}

/* After a write that took nothing: waits until another may, or breaks the link. */
static void await_room(struct link *link, int write_error)
{
	if (write_error == EINTR)
		return;
	uint64_t deadline = clock_now() + LINK_PATIENCE;
	while (write_error == EAGAIN && clock_now() < deadline) {
		if (link->while_waiting && !link->while_waiting(link->context))
			break;
		struct timespec slice = clock_timespec(link->wait_slice);
		if (ppoll(&(struct pollfd){link->output, POLLOUT, 0}, 1, &slice, NULL) > 0)
			return;
	}
	link->broken = true;
}

static bool write_all(struct link *link, const uint8_t *bytes, size_t size)
{
	while (size && !link->broken) {
		ssize_t written = write(link->output, bytes, size);
		if (written < 0) {
			await_room(link, errno);
			continue;
		}
		bytes += written;
		size -= (size_t)written;
	}
	return !link->broken;
}

bool link_flush(struct link *link)
{
	size_t size = link->unsent;
	link->unsent = 0;
	return write_all(link, link->outgoing, size);
}

bool link_send_bytes(struct link *link, const void *bytes, size_t size)
{
	if (size > sizeof(link->outgoing) - link->unsent && !link_flush(link))
		return false;
	if (size > sizeof(link->outgoing))
		return write_all(link, bytes, size);
	if (size)
		memcpy(link->outgoing + link->unsent, bytes, size);
	link->unsent += size;
	return !link->broken;
}

bool link_send_from_pipe(struct link *link, int pipe, size_t size)
{
	link_flush(link);
	while (size && !link->broken) {
		ssize_t moved = splice(pipe, NULL, link->output, NULL, size, SPLICE_F_NONBLOCK);
		if (moved < 0 && (errno == EINVAL || errno == ENOSYS || errno == EPERM)) {
			moved = read(pipe, link->outgoing, MIN(size, sizeof(link->outgoing)));
			write_all(link, link->outgoing, (size_t)MAX(moved, 0));
		}
		if (moved > 0)
			size -= (size_t)moved;
		else
			await_room(link, moved < 0 ? errno : EPIPE);
	}
	return !link->broken;
}

struct packer {
	ProtobufCBuffer buffer;
	struct link *link;
};

static void append_packed(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	link_send_bytes(((struct packer *)buffer)->link, bytes, size);
}

bool link_send(struct link *link, const Wire__Reply *reply, size_t payload_size)
{
	uint8_t header[FRAME_HEADER_SIZE];
	size_t size = wire__reply__get_packed_size(reply);
	frame_header_encode((struct frame_header){(uint32_t)size, (uint32_t)payload_size}, header);
	link_send_bytes(link, header, sizeof(header));
	struct packer packer = {{append_packed}, link};
	wire__reply__pack_to_buffer(reply, &packer.buffer);
	return !link->broken;
}

bool link_send_failure(struct link *link, const struct failure *failure)
{
	Wire__Failure message = WIRE__FAILURE__INIT;
	message.cause = (Wire__Failure__Cause)failure->cause;
	message.message = (char *)failure->message;
	return link_send(link, LINK_REPLY(FAILURE, failure, &message), 0) && link_flush(link);
}

bool link_send_event(struct link *link, Wire__Event *event)
{
	if (!event->monotonic_ns)
		event->monotonic_ns = clock_now();
	return link_send(link, LINK_REPLY(EVENT, event, event), 0) && link_flush(link);
}
