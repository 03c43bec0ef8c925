#include "report/http/http_events.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <string.h>

enum {
	MAX_STREAMS = 64,
	MAX_UNSENT = 16 * 1024
};

static struct bufferevent *socket_of(struct evhttp_request *request)
{
	return evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
}

/* When a client goes away, libevent cuts its unfinished request loose and leaves it to us. */
static void forget_closed(struct http_events *events)
{
	for (GList *link = events->streams.head, *next; link; link = next) {
		next = link->next;
		if (!evhttp_request_get_connection(link->data)) {
			evhttp_request_free(link->data);
			g_queue_delete_link(&events->streams, link);
		}
	}
}

static void send_event(struct evhttp_request *request, const char *event)
{
	struct evbuffer *chunk = evbuffer_new();
	evbuffer_add(chunk, event, strlen(event));
	evhttp_send_reply_chunk(request, chunk);
	evbuffer_free(chunk);
}

bool http_events_open(struct http_events *events, struct evhttp_request *request, const char *event)
{
	forget_closed(events);
	if (events->streams.length >= MAX_STREAMS)
		return false;
	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
			  "text/event-stream");
	/* The client has nothing more to say, which is no reason to time it out. */
	bufferevent_set_timeouts(socket_of(request), NULL, NULL);
	evhttp_send_reply_start(request, HTTP_OK, "OK");
	send_event(request, "retry: 1000\n\n");
	send_event(request, event);
	g_queue_push_tail(&events->streams, request);
	return true;
}

void http_events_send(struct http_events *events, const char *event)
{
	forget_closed(events);
	for (GList *link = events->streams.head, *next; link; link = next) {
		next = link->next;
		if (evbuffer_get_length(bufferevent_get_output(socket_of(link->data))) <
		    MAX_UNSENT) {
			send_event(link->data, event);
		} else {
			evhttp_connection_free(evhttp_request_get_connection(link->data));
			g_queue_delete_link(&events->streams, link);
		}
	}
}

void http_events_close(struct http_events *events)
{
	forget_closed(events);
	for (struct evhttp_request *request; (request = g_queue_pop_head(&events->streams));)
		evhttp_send_reply_end(request);
}
