/* The open streams of server-sent events. An event only says that there is news to ask for. */
#pragma once

#include <event2/http.h>
#include <glib.h>
#include <stdbool.h>

struct http_events {
	GQueue streams; /* struct evhttp_request * */
};

/* Answers the request with a stream that starts with this event. False if too many are open. */
bool http_events_open(struct http_events *events, struct evhttp_request *request,
		      const char *event);

/* A client that has stopped reading is dropped. */
void http_events_send(struct http_events *events, const char *event);

void http_events_close(struct http_events *events);
