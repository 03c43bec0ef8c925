#include "stub/stream.h"

#include <fcntl.h>
#include <sys/uio.h>

/* What a pipe can hold without privileges. */
#define BLOCK_SIZE MIB
/* For fewer bytes, copying is faster than waking the child. */
#define LEAST_LOAN (128 * KIB)

struct sender {
	const struct stream *stream;
	uint8_t *buffer;
	int pipe[2]; /* for lending our own copies */
	uint64_t bytes;
};

static bool keep_watch(void *context)
{
	const struct stream *stream = ((struct sender *)context)->stream;
	if (stream->child && guard_allows(stream->guard))
		stream->channel->wait_slice = stream->guard->interval;
	return side_attend();
}

static void announce(struct sender *sender, const struct run *run, target_addr address, size_t size,
		     Wire__Encoding encoding, size_t payload_size)
{
	Wire__Block block = WIRE__BLOCK__INIT;
	block.address = address;
	block.size = (uint32_t)size;
	block.encoding = encoding;
	block.not_resident = !run->resident;
	channel_send(sender->stream->channel, CHANNEL_REPLY(BLOCK, block, &block), payload_size);
	sender->bytes += size;
}

/* Passes references to the pages, so that only the daemon copies them. Returns how many bytes. */
static size_t send_on_loan(struct sender *sender, const struct run *run, struct range block)
{
	const struct stream *stream = sender->stream;
	if (stream->encoding != WIRE__ENCODING__RAW || range_size(block) < LEAST_LOAN)
		return 0;
	ssize_t size = 0;
	int pipe = run->copy ? sender->pipe[0] : stream->child ? stream->child->pipe : -1;
	if (pipe >= 0 && run->copy) {
		struct iovec pages = {(void *)(run->copy + (block.start - run->range.start)),
				      range_size(block)};
		size = vmsplice(sender->pipe[1], &pages, 1, SPLICE_F_NONBLOCK);
	} else if (pipe >= 0) {
		size = (ssize_t)side_lend(stream->child, block);
	}
	if (size <= 0)
		return 0;
	announce(sender, run, block.start, (size_t)size, WIRE__ENCODING__RAW, (size_t)size);
	channel_send_from_pipe(stream->channel, pipe, (size_t)size);
	return (size_t)size;
}

/* Returns how many bytes are dealt with; 0 if the memory is gone. */
static size_t send_by_copy(struct sender *sender, const struct run *run, struct range block)
{
	const struct stream *stream = sender->stream;
	const void *payload = sender->buffer;
	ssize_t size = (ssize_t)range_size(block);
	if (run->copy)
		payload = run->copy + (block.start - run->range.start);
	else
		size = pread(stream->memory, sender->buffer, (size_t)size, (off_t)block.start);
	/* The program could not read that page either: it is a guard, or past its file's end. */
	if (size < 0 && !run->is_anonymous_and_resident)
		return PAGE_BYTES;
	if (size <= 0)
		return 0;
	size_t payload_size = (size_t)size;
	Wire__Encoding encoding = side_encode(stream->encoding, &payload, &payload_size);
	announce(sender, run, block.start, (size_t)size, encoding, payload_size);
	channel_send_bytes(stream->channel, payload, payload_size);
	return (size_t)size;
}

static bool send_run(struct sender *sender, const struct run *run, struct failure *failure)
{
	struct channel *channel = sender->stream->channel;
	for (target_addr at = run->range.start; at < run->range.end && !channel->broken;) {
		channel->broken = !keep_watch(sender);
		if (sender->stream->guard->has_struck)
			return guard_explain(failure);
		struct range block = {at, MIN(run->range.end, (at / BLOCK_SIZE + 1) * BLOCK_SIZE)};
		size_t size = send_on_loan(sender, run, block);
		if (!size)
			size = send_by_copy(sender, run, block);
		if (!size)
			return failure_set(
				failure, FAILURE_SKIPPED,
				"the target's copy was killed or lost a page while it was sent; if memory or huge pages are short, free some");
		at += size;
	}
	return true;
}

bool stream_send(const struct stream *stream, const struct pages *pages, struct failure *failure)
{
	struct channel *channel = stream->channel;
	struct sender sender = {stream, scratch_alloc_pages(BLOCK_SIZE), {-1, -1}, 0};
	if (!sender.buffer)
		return failure_no_memory(failure);
	if (!stream->child && pipe2(sender.pipe, O_CLOEXEC) == 0)
		fcntl(sender.pipe[1], F_SETPIPE_SZ, BLOCK_SIZE);

	bool (*usual)(void *) = channel->while_waiting;
	channel->while_waiting = keep_watch;
	channel->context = &sender;
	bool fine = true;
	for (size_t i = 0; fine && i < pages->runs.count; i++)
		fine = send_run(&sender, &pages->runs.items[i], failure);
	if (fine) {
		Wire__CaptureEnd end = WIRE__CAPTURE_END__INIT;
		end.bytes = sender.bytes;
		channel_send(channel, CHANNEL_REPLY(CAPTURE_END, capture_end, &end), 0);
		channel_flush(channel);
	}
	channel->while_waiting = usual;
	channel->context = NULL;
	descriptor_close(&sender.pipe[0]);
	descriptor_close(&sender.pipe[1]);
	return fine;
}
