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
	bool sends_changes;
	bool sends_verbatim; /* so we need not look at the pages */
};

static bool keep_watch(void *context)
{
	const struct stream *stream = ((struct sender *)context)->stream;
	if (stream->child && guard_allows(stream->guard))
		stream->channel->wait_slice = stream->guard->interval;
	return side_attend();
}

static Wire__Block describe_block(const struct run *run, target_addr address, size_t size)
{
	Wire__Block block = WIRE__BLOCK__INIT;
	block.address = address;
	block.size = (uint32_t)size;
	block.not_resident = !run->resident;
	return block;
}

static void announce(struct sender *sender, Wire__Block block, size_t payload_size)
{
	channel_send(sender->stream->channel, CHANNEL_REPLY(BLOCK, block, &block), payload_size);
	sender->bytes += block.size;
}

/* Has the child put references to the pages in its pipe. Returns how many bytes. */
static size_t borrow(const struct stream *stream, struct range block)
{
	return stream->child && stream->child->pipe >= 0 && range_size(block) >= LEAST_LOAN
		       ? side_lend(stream->child, block)
		       : 0;
}

/* Passes references to the pages, so that only the daemon copies them. Returns how many bytes. */
static size_t send_on_loan(struct sender *sender, const struct run *run, struct range block)
{
	const struct stream *stream = sender->stream;
	ssize_t size = 0;
	if (!run->copy) {
		size = (ssize_t)borrow(stream, block);
	} else if (sender->pipe[0] >= 0 && range_size(block) >= LEAST_LOAN) {
		struct iovec pages = {(void *)(run->copy + (block.start - run->range.start)),
				      range_size(block)};
		size = vmsplice(sender->pipe[1], &pages, 1, SPLICE_F_NONBLOCK);
	}
	if (size <= 0)
		return 0;
	announce(sender, describe_block(run, block.start, (size_t)size), (size_t)size);
	channel_send_from_pipe(stream->channel, run->copy ? sender->pipe[0] : stream->child->pipe,
			       (size_t)size);
	return (size_t)size;
}

/* Like pread(). Through a pipe the pages are copied once, and through /proc twice. */
static ssize_t read_pages(struct sender *sender, struct range block)
{
	const struct stream *stream = sender->stream;
	ssize_t lent = sender->sends_verbatim ? 0 : (ssize_t)borrow(stream, block);
	if (lent)
		return read(stream->child->pipe, sender->buffer, (size_t)lent) == lent ? lent : 0;
	return pread(stream->memory, sender->buffer, range_size(block), (off_t)block.start);
}

/* Returns how many bytes are dealt with; 0 if the memory is gone. */
static size_t send_by_copy(struct sender *sender, const struct run *run, struct range pages)
{
	const struct stream *stream = sender->stream;
	const void *payload = sender->buffer;
	ssize_t size = (ssize_t)range_size(pages);
	if (run->copy)
		payload = run->copy + (pages.start - run->range.start);
	else
		size = read_pages(sender, pages);
	/* The program could not read that page either: it is a guard, or past its file's end. */
	if (size < 0 && !run->is_anonymous_and_resident)
		return PAGE_BYTES;
	if (size <= 0)
		return 0;
	Wire__Block block = describe_block(run, pages.start, (size_t)size);
	size_t payload_size = block.size;
	if (sender->sends_changes) {
		payload_size = side_sift_changes(&block, payload, sender->buffer);
		payload = sender->buffer;
	}
	if (payload_size)
		block.encoding = side_encode(stream->request->encoding, &payload, &payload_size);
	announce(sender, block, payload_size);
	channel_send_bytes(stream->channel, payload, payload_size);
	return block.size;
}

static bool send_run(struct sender *sender, const struct run *run, struct failure *failure)
{
	struct channel *channel = sender->stream->channel;
	for (target_addr at = run->range.start; at < run->range.end && !channel->broken;) {
		channel->broken = !keep_watch(sender);
		if (sender->stream->guard->has_struck)
			return guard_explain(failure);
		struct range block = {at, MIN(run->range.end, (at / BLOCK_SIZE + 1) * BLOCK_SIZE)};
		size_t size = sender->sends_verbatim ? send_on_loan(sender, run, block) : 0;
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
	struct sender sender = {stream, scratch_alloc_pages(BLOCK_SIZE), .pipe = {-1, -1}};
	if (!sender.buffer)
		return failure_no_memory(failure);
	const Wire__Capture *request = stream->request;
	sender.sends_changes = request->wants_changes && side_begin_changes(request->held_image_id);
	/* The stub inside compresses nothing, whatever the wish. */
	sender.sends_verbatim = !sender.sends_changes &&
				(request->encoding == WIRE__ENCODING__RAW || side_is_inside);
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
		end.image_id = sender.sends_changes ? side_end_changes() : 0;
		channel_send(channel, CHANNEL_REPLY(CAPTURE_END, capture_end, &end), 0);
		channel_flush(channel);
	}
	channel->while_waiting = usual;
	channel->context = NULL;
	descriptor_close(&sender.pipe[0]);
	descriptor_close(&sender.pipe[1]);
	return fine;
}
