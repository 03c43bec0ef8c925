#include "tests/support/proxy.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

struct proxy {
	GThread *thread;
	int network, listener;
	struct sockaddr_in server;
	const char *port;
	GMutex lock; /* guards the rest */
	GByteArray *overheard;
	size_t cut_at;
};

static bool pass_some(struct proxy *proxy, int from, int to, bool is_servers)
{
	uint8_t bytes[16384];
	ssize_t size = read(from, bytes, sizeof(bytes));
	if (size <= 0)
		return false;
	g_mutex_lock(&proxy->lock);
	if (is_servers)
		g_byte_array_append(proxy->overheard, bytes, size);
	bool cuts = proxy->overheard->len >= proxy->cut_at;
	if (cuts)
		proxy->cut_at = SIZE_MAX;
	g_mutex_unlock(&proxy->lock);
	return !cuts && send(to, bytes, size, MSG_NOSIGNAL) == size;
}

static void *serve(void *data)
{
	struct proxy *proxy = data;
	g_assert(proxy->network < 0 || setns(proxy->network, CLONE_NEWNET) == 0);
	for (int client; (client = accept4(proxy->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
		int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
		struct pollfd fds[] = {
			{client, POLLIN, 0}, {server, POLLIN, 0}, {proxy->listener, 0, 0}};
		bool is_open = connect(server, (struct sockaddr *)&proxy->server,
				       sizeof(proxy->server)) == 0;
		while (is_open && poll(fds, G_N_ELEMENTS(fds), -1) > 0 && !fds[2].revents)
			is_open = (!fds[0].revents || pass_some(proxy, client, server, false)) &&
				  (!fds[1].revents || pass_some(proxy, server, client, true));
		close(client);
		close(server);
	}
	return NULL;
}

/* On a thread of its own, which may change its namespace. */
static void *start_listening(void *data)
{
	struct proxy *proxy = data;
	g_assert(proxy->network < 0 || setns(proxy->network, CLONE_NEWNET) == 0);
	proxy->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	return NULL;
}

static void stop_proxy(void *data)
{
	struct proxy *proxy = data;
	shutdown(proxy->listener, SHUT_RDWR);
	g_thread_join(proxy->thread);
	close(proxy->listener);
	close(proxy->network);
	g_byte_array_unref(proxy->overheard);
	g_free(proxy);
}

struct proxy *proxy_start(pid_t neighbour, const char *host, const char *port)
{
	struct proxy *proxy = g_new(struct proxy, 1);
	*proxy = (struct proxy){
		.network = neighbour ? open(testing_format("/proc/%d/ns/net", neighbour),
					    O_RDONLY | O_CLOEXEC)
				     : -1,
		.server = {AF_INET, htons(atoi(port)), {inet_addr(host)}, {0}},
		.overheard = g_byte_array_new(),
		.cut_at = SIZE_MAX,
	};
	g_thread_join(g_thread_new("socket", start_listening, proxy));
	struct sockaddr_in own = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	assert_int_equal(bind(proxy->listener, (struct sockaddr *)&own, sizeof(own)), 0);
	assert_int_equal(listen(proxy->listener, 4), 0);
	getsockname(proxy->listener, (struct sockaddr *)&own, &(socklen_t){sizeof(own)});
	proxy->port = testing_format("%d", ntohs(own.sin_port));
	proxy->thread = g_thread_new("proxy", serve, proxy);
	return testing_defer(stop_proxy, proxy);
}

const char *proxy_port(const struct proxy *proxy)
{
	return proxy->port;
}

void proxy_cut_after(struct proxy *proxy, size_t bytes)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&proxy->lock);
	proxy->cut_at = proxy->overheard->len + bytes;
}

GBytes *proxy_overheard(struct proxy *proxy)
{
	g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&proxy->lock);
	return testing_defer((GDestroyNotify)g_bytes_unref,
			     g_bytes_new(proxy->overheard->data, proxy->overheard->len));
}
