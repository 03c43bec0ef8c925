#include "report/http/http_clients.h"

#include <event2/bufferevent.h>
#include <event2/event.h>

#include "base/descriptors.h"

static void forget(struct evhttp_connection *connection, void *context)
{
	struct http_clients *clients = context;
	g_queue_remove(&clients->strangers, connection);
	g_queue_remove(&clients->trusted, connection);
}

/*
 * libevent asks for a socket's buffer before it makes the connection, and tells nothing more until
 * a whole request has come. So the connection is found a moment later, as the buffer's owner.
 */
static void enrol_newcomer(evutil_socket_t fd G_GNUC_UNUSED, short events G_GNUC_UNUSED,
			   void *context)
{
	struct http_clients *clients = context;
	void *connection = NULL;
	if (clients->newcomer)
		bufferevent_getcb(g_steal_pointer(&clients->newcomer), NULL, NULL, NULL,
				  &connection);
	if (!connection)
		return;
	evhttp_connection_set_closecb(connection, forget, clients);
	g_queue_push_tail(&clients->strangers, connection);
}

/* By a timeout, as libevent then leaves an open event stream for its owner to free. */
static void drop_oldest(struct http_clients *clients)
{
	struct evhttp_connection *oldest =
		g_queue_pop_head(clients->strangers.head ? &clients->strangers : &clients->trusted);
	bufferevent_trigger_event(evhttp_connection_get_bufferevent(oldest),
				  BEV_EVENT_READING | BEV_EVENT_TIMEOUT, 0);
}

static struct bufferevent *admit(struct event_base *base, void *context)
{
	struct http_clients *clients = context;
	enrol_newcomer(-1, 0, clients);
	if (clients->strangers.length + clients->trusted.length >= descriptors_for_connections())
		drop_oldest(clients);
	event_active(clients->enrolment, 0, 0);
	return clients->newcomer = bufferevent_socket_new(base, -1, 0);
}

void http_clients_watch(struct http_clients *clients, struct evhttp *server,
			struct event_base *base)
{
	clients->enrolment = event_new(base, -1, 0, enrol_newcomer, clients);
	evhttp_set_bevcb(server, admit, clients);
}

void http_clients_release(struct http_clients *clients)
{
	g_clear_pointer(&clients->enrolment, event_free);
	g_queue_clear(&clients->strangers);
	g_queue_clear(&clients->trusted);
}

void http_clients_trust(struct http_clients *clients, struct evhttp_request *request)
{
	struct evhttp_connection *connection = evhttp_request_get_connection(request);
	forget(connection, clients);
	g_queue_push_tail(&clients->trusted, connection);
}
