/*
 * Spans and tasks in a libevent server. It answers each line with a price, which it asks of a slow
 * supplier and then keeps for ever. For a few seconds it is its own client:
 *
 *	heapcensus run -i 0.5 -- examples/quotes [SECONDS]
 */
#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <heapcensus.h>

enum {
	DAYS = 2000,
	QUOTES_PER_REPORT = 100
};

struct quote {
	struct quote *next;
	unsigned prices[DAYS];
};

struct request {
	struct bufferevent *client;
	heapcensus_task task, lookup;
	unsigned item;
};

static struct event_base *base;
static struct quote *quotes;
static unsigned quote_count;

static struct quote *compute_quote(unsigned item)
{
	HEAPCENSUS_NAMED_SCOPE(span, "prices", "compute", .unit = "days");
	struct quote *quote = malloc(sizeof(*quote));
	if (!quote)
		abort();
	for (unsigned day = 0; day < DAYS; day++)
		quote->prices[day] = rand_r(&item) % 1000;
	heapcensus_count(span, DAYS);
	return quote;
}

static void write_report(void)
{
	HEAPCENSUS_SCOPE("prices", "report", .stack = 1, .metadata = "period=all");
	unsigned long sum = 0;
	for (const struct quote *quote = quotes; quote; quote = quote->next)
		for (unsigned day = 0; day < DAYS; day++)
			sum += quote->prices[day];
	printf("%u quotes, mean price %lu\n", quote_count, sum / DAYS / quote_count);
	heapcensus_mark("report");
}

static void on_supplier(evutil_socket_t unused, short events, void *data)
{
	(void)unused, (void)events;
	struct request *request = data;
	heapcensus_task_run(request->lookup);
	struct quote *quote = compute_quote(request->item);
	quote->next = quotes;
	quotes = quote;
	heapcensus_task_finish(request->lookup);

	heapcensus_task_run(request->task);
	evbuffer_add_printf(bufferevent_get_output(request->client), "%u\n", quote->prices[0]);
	heapcensus_task_finish(request->task);
	free(request);
	if (++quote_count % QUOTES_PER_REPORT == 0)
		write_report();
}

static void start_request(struct bufferevent *client, const char *line)
{
	struct request *request = calloc(1, sizeof(*request));
	if (!request)
		abort();
	HEAPCENSUS_TASK(request->task, "server", "request");
	heapcensus_task_run(request->task);
	heapcensus_note(request->task, "item", line);
	request->client = client;
	request->item = (unsigned)strtoul(line, NULL, 10);

	HEAPCENSUS_TASK(request->lookup, "supplier", "lookup");
	struct timeval delay = {.tv_usec = 1000 + request->item % 8000};
	event_base_once(base, -1, EV_TIMEOUT, on_supplier, request, &delay);
	heapcensus_task_pause(request->task, request->lookup);
}

static void on_lines(struct bufferevent *client, void *unused)
{
	(void)unused;
	struct evbuffer *input = bufferevent_get_input(client);
	for (char *line; (line = evbuffer_readln(input, NULL, EVBUFFER_EOL_CRLF)); free(line))
		start_request(client, line);
}

static void on_client(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
		      int length, void *unused)
{
	(void)listener, (void)address, (void)length, (void)unused;
	struct bufferevent *client = bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE);
	bufferevent_setcb(client, on_lines, NULL, NULL, NULL);
	bufferevent_enable(client, EV_READ);
}

static void ask_next(struct bufferevent *server, void *unused)
{
	HEAPCENSUS_SCOPE("client", "ask", .every = 10);
	(void)unused;
	static unsigned seed;
	struct evbuffer *input = bufferevent_get_input(server);
	evbuffer_drain(input, evbuffer_get_length(input));
	evbuffer_add_printf(bufferevent_get_output(server), "%d\n", rand_r(&seed));
}

int main(int argc, char **argv)
{
	base = event_base_new();
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t length = sizeof(address);
	struct evconnlistener *listener = evconnlistener_new_bind(
		base, on_client, NULL, 0, -1, (struct sockaddr *)&address, (int)length);
	if (!listener || getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&address,
				     &length) < 0) {
		perror("cannot listen");
		return 1;
	}
	struct bufferevent *server = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
	bufferevent_setcb(server, ask_next, NULL, NULL, NULL);
	bufferevent_enable(server, EV_READ);
	bufferevent_socket_connect(server, (struct sockaddr *)&address, (int)length);
	ask_next(server, NULL);

	long ms = argc > 1 ? (long)(strtod(argv[1], NULL) * 1000) : 5000;
	event_base_loopexit(base, &(struct timeval){ms / 1000, ms % 1000 * 1000});
	return event_base_dispatch(base);
}
