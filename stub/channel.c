#include "stub/channel.h"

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

void channel_open(struct channel *channel, int input, int output)
{
	memset(channel, 0, offsetof(struct channel, incoming));
	channel->input = input;
	channel->output = output;
	channel->wait_slice = 10 * MILLISECONDS;
	fcntl(input, F_SETFL, fcntl(input, F_GETFL) | O_NONBLOCK);
	fcntl(output, F_SETFL, fcntl(output, F_GETFL) | O_NONBLOCK);
	enlarge(output);
	channel_send_bytes(channel, FRAME_MAGIC, FRAME_MAGIC_SIZE);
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

static size_t part_size(const struct channel *channel)
{
	switch (channel->part) {
	case CHANNEL_IN_MAGIC:
		return FRAME_MAGIC_SIZE;
	case CHANNEL_IN_HEADER:
		return FRAME_HEADER_SIZE;
	case CHANNEL_IN_MESSAGE:
		return channel->header.message_size;
	default:
		return channel->header.payload_size;
	}
}

/* CHANNEL_REQUEST here means that the part is whole. A payload is dropped: no request has one. */
static enum channel_result receive_part(struct channel *channel)
{
	while (channel->received < part_size(channel)) {
		uint8_t dropped[4096], *into = dropped;
		size_t size = part_size(channel) - channel->received;
		if (channel->part == CHANNEL_IN_PAYLOAD)
			size = MIN(size, sizeof(dropped));
		else
			into = channel->incoming + channel->received;
		ssize_t got = TEMP_FAILURE_RETRY(read(channel->input, into, size));
		if (got <= 0)
			return got < 0 && errno == EAGAIN ? CHANNEL_NOTHING_YET : CHANNEL_CLOSED;
		channel->received += (size_t)got;
	}
	channel->received = 0;
	return CHANNEL_REQUEST;
}

static bool accept_part(struct channel *channel, Wire__Request **request, struct failure *failure)
{
	switch (channel->part) {
	case CHANNEL_IN_MAGIC:
		channel->part = CHANNEL_IN_HEADER;
		return memcmp(channel->incoming, FRAME_MAGIC, FRAME_MAGIC_SIZE) == 0 ||
		       failure_set(
			       failure, FAILURE_BAD_REQUEST,
			       "this is a heapcensus stub; talk to it with the heapcensus command");
	case CHANNEL_IN_HEADER:
		channel->part = CHANNEL_IN_MESSAGE;
		return frame_header_decode(channel->incoming, FRAME_MAX_REQUEST,
					   &channel->header) ||
		       failure_set(
			       failure, FAILURE_BAD_REQUEST,
			       "a request of %u + %u bytes is past the limit of %u + %u; check that nothing else writes to the link",
			       channel->header.message_size, channel->header.payload_size,
			       FRAME_MAX_REQUEST, FRAME_MAX_PAYLOAD);
	case CHANNEL_IN_MESSAGE:
		channel->part = CHANNEL_IN_PAYLOAD;
		return true;
	default:
		channel->part = CHANNEL_IN_HEADER;
		*request = wire__request__unpack(&(ProtobufCAllocator){allocate, keep, NULL},
						 channel->header.message_size, channel->incoming);
		return *request ||
		       failure_set(
			       failure, FAILURE_BAD_REQUEST,
			       "a request is malformed; check that nothing else writes to the link");
	}
}

enum channel_result channel_receive(struct channel *channel, Wire__Request **request,
				    struct failure *failure)
{
	for (*request = NULL; !*request;) {
		enum channel_result result = receive_part(channel);
		if (result != CHANNEL_REQUEST)
			return result;
		if (!accept_part(channel, request, failure))
			return CHANNEL_REFUSED;
	}
	return CHANNEL_REQUEST;
}

/* After a write that took nothing: waits until another may, or breaks the link. */
static void await_room(struct channel *channel, int write_error)
{
	if (write_error == EINTR)
		return;
	uint64_t deadline =
		clock_now() + (channel->is_far ? CHANNEL_FAR_PATIENCE : CHANNEL_PATIENCE);
	while (write_error == EAGAIN && clock_now() < deadline) {
		if (channel->while_waiting && !channel->while_waiting(channel->context))
			break;
		struct timespec slice = clock_timespec(channel->wait_slice);
		if (ppoll(&(struct pollfd){channel->output, POLLOUT, 0}, 1, &slice, NULL) > 0)
			return;
	}
	channel->broken = true;
}

static bool write_all(struct channel *channel, const uint8_t *bytes, size_t size)
{
	while (size && !channel->broken) {
		ssize_t written = write(channel->output, bytes, size);
		if (written < 0) {
			await_room(channel, errno);
			continue;
		}
		bytes += written;
		size -= (size_t)written;
	}
	return !channel->broken;
}

bool channel_flush(struct channel *channel)
{
	size_t size = channel->unsent;
	channel->unsent = 0;
	return write_all(channel, channel->outgoing, size);
}

bool channel_send_bytes(struct channel *channel, const void *bytes, size_t size)
{
	if (size > sizeof(channel->outgoing) - channel->unsent && !channel_flush(channel))
		return false;
	if (size > sizeof(channel->outgoing))
		return write_all(channel, bytes, size);
	if (size)
		memcpy(channel->outgoing + channel->unsent, bytes, size);
	channel->unsent += size;
	return !channel->broken;
}

bool channel_send_from_pipe(struct channel *channel, int pipe, size_t size)
{
	channel_flush(channel);
	while (size && !channel->broken) {
		ssize_t moved = splice(pipe, NULL, channel->output, NULL, size, SPLICE_F_NONBLOCK);
		if (moved < 0 && (errno == EINVAL || errno == ENOSYS || errno == EPERM)) {
			moved = read(pipe, channel->outgoing, MIN(size, sizeof(channel->outgoing)));
			write_all(channel, channel->outgoing, (size_t)MAX(moved, 0));
		}
		if (moved > 0)
			size -= (size_t)moved;
		else
			await_room(channel, moved < 0 ? errno : EPIPE);
	}
	return !channel->broken;
}

struct packer {
	ProtobufCBuffer buffer;
	struct channel *channel;
};

static void append_packed(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	channel_send_bytes(((struct packer *)buffer)->channel, bytes, size);
}

bool channel_send(struct channel *channel, const Wire__Reply *reply, size_t payload_size)
{
	uint8_t header[FRAME_HEADER_SIZE];
	size_t size = wire__reply__get_packed_size(reply);
	frame_header_encode((struct frame_header){(uint32_t)size, (uint32_t)payload_size}, header);
	channel_send_bytes(channel, header, sizeof(header));
	struct packer packer = {{append_packed}, channel};
	wire__reply__pack_to_buffer(reply, &packer.buffer);
	return !channel->broken;
}

bool channel_send_failure(struct channel *channel, const struct failure *failure)
{
	Wire__Failure message = WIRE__FAILURE__INIT;
	message.cause = (Wire__Failure__Cause)failure->cause;
	message.message = (char *)failure->message;
	return channel_send(channel, CHANNEL_REPLY(FAILURE, failure, &message), 0) &&
	       channel_flush(channel);
}

bool channel_send_event(struct channel *channel, Wire__Event *event)
{
	if (!event->monotonic_ns)
		event->monotonic_ns = clock_now();
	return channel_send(channel, CHANNEL_REPLY(EVENT, event, event), 0) &&
	       channel_flush(channel);
}
