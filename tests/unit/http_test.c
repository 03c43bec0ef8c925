/* The server's life and its clients' deaths, for the sanitizers. tests/browser/ has the rest. */
#include "report/http/http.h"

#include <arpa/inet.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/made_up_run.h"
#include "tests/support/testing.h"

static int connect_to(const struct http *http)
{
	g_autoptr(GUri) uri = g_uri_parse(http_url(http), G_URI_FLAGS_NONE, NULL);
	struct sockaddr_in address = {.sin_family = AF_INET,
				      .sin_port = htons(g_uri_get_port(uri)),
				      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 60},
		   sizeof(struct timeval));
	assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof(address)), 0);
	return fd;
}

static int send_request(const struct http *http, const char *method, const char *path,
			const char *body)
{
	g_autoptr(GUri) uri = g_uri_parse(http_url(http), G_URI_FLAGS_NONE, NULL);
	int fd = connect_to(http);
	const char *text = testing_format(
		"%s %s?%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n\r\n%s", method,
		path, g_uri_get_query(uri), strlen(body), body);
	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	return fd;
}

static void await(int fd, const char *part)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (char byte; !g_str_has_suffix(text->str, part); g_string_append_c(text, byte)) {
		if (read(fd, &byte, 1) != 1)
			testing_fail("no %s in: %s", part, text->str);
	}
}

static void count_request(void *requests)
{
	atomic_fetch_add((atomic_int *)requests, 1);
}

static void count_key(void *requests, const char *key)
{
	atomic_fetch_add((atomic_int *)requests, strcmp(key, "a key") == 0 ? 10 : 100);
}

static uint64_t total(uint64_t sample, unsigned key)
{
	return sample * 1000 + key;
}

TEST(streams_hear_of_samples_and_of_the_end_while_others_come_and_go)
{
	atomic_int requests = 0;
	struct http_options options = {.address = "0",
				       .folder = testing_scratch("run"),
				       .want_census = count_request,
				       .want_holders = count_key,
				       .context = &requests};
	struct http *http = http_create(&options, NULL);
	assert_non_null(http);
	OWNED(run_writer) writer = made_up_run_create(options.folder);
	int stream = send_request(http, "GET", "/api/events", "");

	/* More than may be open at once, so each must have been forgotten. */
	for (unsigned number = 1; number <= 80; number++) {
		int visitor = send_request(http, "GET", "/api/events", "");
		await(visitor, "event: update");
		close(visitor);
		made_up_run_add(writer, (struct sample){.number = number}, 2, total);
		http_notify(http);
		await(stream, testing_format("\"sample\":%u,", number));
	}
	const char *const exchanges[][4] = {
		{"GET", "/metrics", "", "heapcensus_allocated_bytes 160001\n"},
		{"GET", "/api/census", "", "\"sample\":80,"},
		{"POST", "/api/census", "", " 202 "},
		{"POST", "/api/holders", "a key", " 202 "},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(exchanges); i++) {
		int fd = send_request(http, exchanges[i][0], exchanges[i][1], exchanges[i][2]);
		await(fd, exchanges[i][3]);
		close(fd);
	}
	assert_int_equal(requests, 11);
	http_destroy(http);
	await(stream, "event: end");
	close(stream);
}

TEST(a_crowd_without_the_token_stops_neither_the_recording_nor_a_page)
{
	/* There are enough descriptors for our ends of the crowd, but not for the server's too. */
	int crowd[150];
	struct rlimit usual;
	getrlimit(RLIMIT_NOFILE, &usual);
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, usual.rlim_max}), 0);
	struct http *http = http_create(
		&(struct http_options){.address = "0", .folder = testing_scratch("run")}, NULL);
	OWNED(run_writer) writer = made_up_run_create(testing_scratch("run"));
	int stream = send_request(http, "GET", "/api/events", "");
	await(stream, "event: update");
	for (size_t i = 0; i < G_N_ELEMENTS(crowd); i++)
		crowd[i] = connect_to(http);
	int latecomer = send_request(http, "GET", "/api/run", "");
	await(latecomer, " 200 ");
	assert_int_equal(read(crowd[0], &(char){0}, 1), 0);

	made_up_run_add(writer, (struct sample){.number = 1}, 2, total);
	http_notify(http);
	await(stream, "\"sample\":1,");
	for (size_t i = 0; i < G_N_ELEMENTS(crowd); i++)
		close(crowd[i]);
	close(latecomer);
	close(stream);
	http_destroy(http);
	setrlimit(RLIMIT_NOFILE, &usual);
}
