#include "tests/support/talker.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
	PAGE = 4096,
	PATIENCE_MS = 60 * 1000,
};

static void free_reply(void *reply)
{
	wire__reply__free_unpacked(reply, NULL);
}

static void close_socket(struct talker *talker)
{
	if (!talker->stub && talker->from >= 0)
		close(talker->from);
	talker->from = talker->to = -1;
}

static void talker_destroy(void *data)
{
	struct talker *talker = data;
	close_socket(talker);
	g_byte_array_unref(talker->payload);
	g_queue_clear(&talker->events);
	g_ptr_array_unref(talker->replies);
	g_free(talker);
}

static struct talker *create(int from, int to, struct process *stub)
{
	struct talker *talker = g_new(struct talker, 1);
	*talker = (struct talker){from,         to,
				  stub,         g_byte_array_new(),
				  G_QUEUE_INIT, g_ptr_array_new_with_free_func(free_reply)};
	return testing_defer(talker_destroy, talker);
}

struct talker *talker_connect(const char *socket_path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	g_strlcpy(address.sun_path, socket_path, sizeof(address.sun_path));
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct talker *talker = create(fd, fd, NULL);
	AWAIT(connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
	return talker;
}

struct talker *talker_spawn(const char *const *command)
{
	struct process *stub = process_start(command, NULL);
	return create(stub->output, stub->input, stub);
}

static bool read_all(struct talker *talker, void *into, size_t size)
{
	for (size_t done = 0; done < size;) {
		if (poll(&(struct pollfd){talker->from, POLLIN, 0}, 1, PATIENCE_MS) == 0)
			testing_fail("the stub went silent");
		ssize_t got = read(talker->from, (char *)into + done, size - done);
		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

static const Wire__Reply *read_reply(struct talker *talker)
{
	uint8_t bytes[FRAME_HEADER_SIZE];
	struct frame_header header;
	if (!read_all(talker, bytes, sizeof(bytes)))
		return NULL;
	assert_true(frame_header_decode(bytes, FRAME_MAX_REPLY, &header));
	g_autofree uint8_t *message = g_malloc(header.message_size);
	g_byte_array_set_size(talker->payload, header.payload_size);
	if (!read_all(talker, message, header.message_size) ||
	    !read_all(talker, talker->payload->data, header.payload_size))
		return NULL;
	Wire__Reply *reply = wire__reply__unpack(NULL, header.message_size, message);
	assert_non_null(reply);
	g_ptr_array_add(talker->replies, reply);
	if (reply->body_case == WIRE__REPLY__BODY_EVENT)
		g_queue_push_tail(&talker->events, reply->event);
	return reply;
}

const Wire__Reply *talker_receive(struct talker *talker)
{
	const Wire__Reply *reply;
	while ((reply = read_reply(talker)) && reply->body_case == WIRE__REPLY__BODY_EVENT)
		;
	return reply;
}

const Wire__Event *talker_await_event(struct talker *talker, Wire__Event__Kind kind)
{
	for (;;) {
		const Wire__Event *event = g_queue_pop_head(&talker->events);
		if (event && event->kind == kind)
			return event;
		if (!event && !read_reply(talker))
			testing_fail("the link closed before an event of kind %d", kind);
	}
}

const Wire__Reply *talker_hear_greeting(struct talker *talker)
{
	char magic[FRAME_MAGIC_SIZE];
	assert_true(read_all(talker, magic, sizeof(magic)));
	assert_memory_equal(magic, FRAME_MAGIC, sizeof(magic));
	const Wire__Reply *reply = talker_receive(talker);
	assert_non_null(reply);
	return reply;
}

void talker_add_greeting(GByteArray *bytes, uint32_t major)
{
	Wire__Hello hello = WIRE__HELLO__INIT;
	hello.major = major;
	g_byte_array_append(bytes, (const uint8_t *)FRAME_MAGIC, FRAME_MAGIC_SIZE);
	frames_append(bytes, &FRAMES_REQUEST(HELLO, hello, &hello).base, 0);
}

static struct talker *greet(struct talker *talker)
{
	const Wire__Reply *reply = talker_hear_greeting(talker);
	if (reply->body_case == WIRE__REPLY__BODY_FAILURE)
		testing_fail("%s", reply->failure->message);
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	talker_add_greeting(bytes, PROTOCOL_MAJOR);
	talker_write(talker, bytes->data, bytes->len);
	return talker;
}

struct talker *talker_open_command(const char *const *command)
{
	return greet(talker_spawn(command));
}

struct talker *talker_open(struct subject subject)
{
	if (subject.socket)
		return greet(talker_connect(subject.socket));
	return talker_open_command(
		ARGS(testing_built("heapcensus-stub"), testing_format("%d", subject.pid)));
}

void talker_close(struct talker *talker)
{
	close_socket(talker);
	g_byte_array_unref(talker->payload);
	talker->payload = g_byte_array_new();
	if (!talker->stub)
		return;
	close(talker->stub->output);
	talker->stub->output = -1;
	process_finish(talker->stub);
}

/* A stub that has gone shows in what is read next. */
void talker_write(struct talker *talker, const void *bytes, size_t size)
{
	(void)!write(talker->to, bytes, size);
}

void talker_send(struct talker *talker, Wire__Request request)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	frames_append(bytes, &request.base, 0);
	talker_write(talker, bytes->data, bytes->len);
}

void talker_proceed(struct talker *talker, uint64_t ticket)
{
	Wire__Proceed proceed = WIRE__PROCEED__INIT;
	proceed.ticket = ticket;
	talker_send(talker, FRAMES_REQUEST(PROCEED, proceed, &proceed));
}

Wire__Capture talker_usual_capture(Wire__Method method)
{
	Wire__Capture capture = WIRE__CAPTURE__INIT;
	capture.method = method;
	capture.max_pause_ns = UINT64_C(20) * 1000 * 1000 * 1000;
	return capture;
}

static void picture_destroy(void *data)
{
	g_hash_table_unref(((struct picture *)data)->first_words);
	g_free(data);
}

struct picture *talker_begin(struct talker *talker, Wire__Capture capture)
{
	talker_send(talker, FRAMES_REQUEST(CAPTURE, capture, &capture));
	return talker_hear_start(talker);
}

struct picture *talker_hear_start(struct talker *talker)
{
	struct picture *picture = testing_defer(picture_destroy, g_new0(struct picture, 1));
	picture->first_words = g_hash_table_new(NULL, NULL);
	const Wire__Reply *reply = talker_receive(talker);
	if (reply && reply->body_case == WIRE__REPLY__BODY_FAILURE)
		picture->failure = reply->failure;
	if (reply && reply->body_case == WIRE__REPLY__BODY_CAPTURE_START)
		picture->start = reply->capture_start;
	return picture;
}

static void add_block(struct picture *picture, const Wire__Block *block, const GByteArray *payload)
{
	assert_int_equal(block->size, payload->len);
	assert_true(block->address + block->size <= talker_mapping(picture, block->address)->end);
	for (uint32_t at = 0; at < block->size; at += PAGE) {
		void *word;
		memcpy(&word, payload->data + at, sizeof(word));
		assert_true(g_hash_table_insert(picture->first_words, (void *)(block->address + at),
						word));
	}
	picture->bytes += block->size;
	picture->not_resident += block->not_resident ? block->size : 0;
}

struct picture *talker_read_on(struct talker *talker, struct picture *picture)
{
	const Wire__Reply *reply = NULL;
	while (picture->start && (reply = talker_receive(talker)) &&
	       reply->body_case == WIRE__REPLY__BODY_BLOCK)
		add_block(picture, reply->block, talker->payload);
	if (reply && reply->body_case == WIRE__REPLY__BODY_FAILURE)
		picture->failure = reply->failure;
	picture->is_whole = reply && reply->body_case == WIRE__REPLY__BODY_CAPTURE_END &&
			    reply->capture_end->bytes == picture->bytes;
	return picture;
}

struct picture *talker_capture(struct talker *talker, Wire__Method method)
{
	struct picture *picture =
		talker_read_on(talker, talker_begin(talker, talker_usual_capture(method)));
	if (!picture->is_whole)
		testing_fail("no image: %s",
			     picture->failure ? picture->failure->message : "the link closed");
	return picture;
}

void talker_expect_refusal(struct talker *talker, Wire__Capture capture, Wire__Failure__Cause cause,
			   const char *words)
{
	const Wire__Failure *failure =
		talker_read_on(talker, talker_begin(talker, capture))->failure;
	if (!failure)
		testing_fail("the capture was not refused");
	assert_contains(failure->message, words);
	assert_int_equal(failure->cause, cause);
}

void talker_assert_filled(const struct picture *picture, long address, long size)
{
	for (long page = address; page < address + size; page += PAGE)
		assert_ptr_equal(g_hash_table_lookup(picture->first_words, (void *)page),
				 (void *)page);
}

const Wire__Mapping *talker_mapping(const struct picture *picture, long address)
{
	for (size_t i = 0; i < picture->start->n_mappings; i++) {
		const Wire__Mapping *mapping = picture->start->mappings[i];
		if ((uint64_t)address >= mapping->start && (uint64_t)address < mapping->end)
			return mapping;
	}
	testing_fail("no mapping holds %#lx", address);
}

const Wire__Status *talker_settle(struct talker *talker)
{
	Wire__GetStatus request = WIRE__GET_STATUS__INIT;
	talker_send(talker, FRAMES_REQUEST(GET_STATUS, get_status, &request));
	const Wire__Reply *reply = talker_receive(talker);
	assert_true(reply && reply->body_case == WIRE__REPLY__BODY_STATUS);
	return reply->status;
}
