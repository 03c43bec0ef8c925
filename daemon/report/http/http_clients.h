/*
 * Limits the server's connections, which libevent 2.1 does not, so that descriptors remain for
 * writing the run's files. Past the limit the oldest connection is dropped, first among those that
 * have not shown the token.
 */
#pragma once

#include <event2/http.h>
#include <glib.h>

struct http_clients {
	GQueue strangers, trusted;    /* struct evhttp_connection *, the oldest first */
	struct bufferevent *newcomer; /* accepted, and in neither queue yet */
	struct event *enrolment;
};

/* Release it after the server is freed, and before the base is. */
void http_clients_watch(struct http_clients *clients, struct evhttp *server,
			struct event_base *base);
void http_clients_release(struct http_clients *clients);

/* Says that this request had the token. */
void http_clients_trust(struct http_clients *clients, struct evhttp_request *request);
