#include "source/copiers.h"

#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/testing.h"

enum {
	STREAM_BYTES = 24 << 20
};

struct stream {
	int fd;
	const uint8_t *bytes;
	size_t size;
};

/* From a byte to two megabytes. */
static size_t random_size(GRand *random, size_t most)
{
	size_t size = g_rand_int_range(random, 1, 2 << g_rand_int_range(random, 4, 21));
	return MIN(size, most);
}

static void *write_unevenly(void *data)
{
	const struct stream *stream = data;
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (ssize_t done = 0, sent = 0; sent >= 0 && (size_t)done < stream->size; done += sent)
		sent = write(stream->fd, stream->bytes + done,
			     random_size(random, stream->size - done));
	close(stream->fd);
	return NULL;
}

/* Reads STREAM_BYTES of which only `sent` come, and checks them if that succeeds. */
static bool read_stream(const int fds[2], size_t sent, GError **error)
{
	uint32_t *words = testing_defer(g_free, g_malloc(STREAM_BYTES));
	for (size_t i = 0; i < STREAM_BYTES / sizeof(*words); i++)
		words[i] = i * 0x9e3779b9;
	struct stream stream = {fds[1], (uint8_t *)words, sent};
	pthread_t writer;
	assert_int_equal(pthread_create(&writer, NULL, write_unevenly, &stream), 0);

	uint8_t *copy = testing_defer(g_free, g_malloc0(STREAM_BYTES));
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	OWNED(link) link = link_create(fds[0]);
	OWNED(copiers) copiers = copiers_create(link, STREAM_BYTES, 3);
	bool is_whole = true;
	for (size_t done = 0, size; is_whole && done < STREAM_BYTES; done += size) {
		size = random_size(random, STREAM_BYTES - done);
		is_whole = copiers_read(copiers, copy + done, size, error);
	}
	is_whole = is_whole && copiers_flush(copiers, error);
	pthread_join(writer, NULL);
	assert_true(!is_whole || memcmp(copy, words, STREAM_BYTES) == 0);
	return is_whole;
}

TEST(each_byte_of_a_pipe_or_a_socket_lands_in_its_place)
{
	int fds[2];
	assert_int_equal(pipe(fds), 0);
	assert_true(read_stream(fds, STREAM_BYTES, NULL));
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
	assert_true(read_stream(fds, STREAM_BYTES, NULL));
}

TEST(a_stream_that_is_cut_is_a_lost_link)
{
	int fds[2];
	g_autoptr(GError) error = NULL;
	assert_int_equal(pipe(fds), 0);
	assert_false(read_stream(fds, STREAM_BYTES / 2, &error));
	assert_true(error_is(error, ERROR_LINK_LOST));
	assert_contains(error->message, "closed the connection");
}
