#include "source/link/relay_server.h"

#include <event2/event.h>
#include <event2/listener.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "source/link/forwarder.h"
#include "source/link/remote.h"

enum {
	MAX_SESSIONS = 16,
	BACKLOG = 4096,
	HANDSHAKE_US = 10 * G_USEC_PER_SEC,
	TICK_US = G_USEC_PER_SEC / 4,
	/* After the target's end, so that even a daemon that is reconnecting hears of it. */
	FAREWELL_US = G_USEC_PER_SEC,
};

struct relay {
	relay_server_say *say;
	struct event_base *base;
	struct evconnlistener *listener;
	struct route *route;
	SSL_CTX *context;
	GQueue callers; /* the oldest first */
	GPtrArray *sessions;
	int cancel_fd;
	gint64 target_ended_at;
	unsigned turned_away;
};

/* A peer that has not finished its handshake. */
struct caller {
	struct relay *relay;
	struct link *link;
	struct event *ready;
	gint64 arrived_at;
	char *address;
};

struct session {
	relay_server_say *say;
	struct link *link;
	struct route *route;
	GThread *thread;
	gint is_over;
	char *address;
};

static char *describe_address(const struct sockaddr *address, socklen_t size)
{
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
	getnameinfo(address, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	return g_strdup_printf(address->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

static void *serve(void *data)
{
	struct session *session = data;
	forwarder_serve(session->link, session->route);
	g_atomic_int_set(&session->is_over, true);
	return NULL;
}

static void end_session(void *data)
{
	struct session *session = data;
	g_thread_join(session->thread);
	session->say("the daemon at %s has left", session->address);
	link_destroy(session->link);
	g_free(session->address);
	g_free(session);
}

static void sweep_sessions(struct relay *relay)
{
	for (size_t i = relay->sessions->len; i-- > 0;)
		if (g_atomic_int_get(&((struct session *)relay->sessions->pdata[i])->is_over))
			g_ptr_array_remove_index(relay->sessions, i);
}

static void start_session(struct caller *caller)
{
	struct relay *relay = caller->relay;
	sweep_sessions(relay);
	if (relay->sessions->len >= MAX_SESSIONS) {
		relay->say("turned away the daemon at %s: %d are connected already",
			   caller->address, MAX_SESSIONS);
		return;
	}
	relay->say("serving the daemon at %s", caller->address);
	struct session *session = g_new0(struct session, 1);
	session->link = g_steal_pointer(&caller->link);
	session->link->cancel_fd = relay->cancel_fd;
	session->route = relay->route;
	session->say = relay->say;
	session->address = g_steal_pointer(&caller->address);
	session->thread = g_thread_new("relay", serve, session);
	g_ptr_array_add(relay->sessions, session);
}

static void drop_caller(struct caller *caller)
{
	g_queue_remove(&caller->relay->callers, caller);
	g_clear_pointer(&caller->ready, event_free);
	g_clear_pointer(&caller->link, link_destroy);
	g_free(caller->address);
	g_free(caller);
}

/* Said ever more rarely, so that strangers cannot fill a log. */
static void turn_away(struct caller *caller)
{
	unsigned count = ++caller->relay->turned_away;
	if ((count & (count - 1)) == 0)
		caller->relay->say("turned away %s, which did not prove the key (%u so far)",
				   caller->address, count);
	drop_caller(caller);
}

static void shake_hands(evutil_socket_t fd, short events G_GNUC_UNUSED, void *data)
{
	struct caller *caller = data;
	g_clear_pointer(&caller->ready, event_free);
	int awaited = tls_shake_hands(caller->link, NULL);
	if (awaited < 0) {
		turn_away(caller);
	} else if (awaited == 0) {
		start_session(caller);
		drop_caller(caller);
	} else {
		caller->ready =
			event_new(caller->relay->base, fd, awaited == POLLIN ? EV_READ : EV_WRITE,
				  shake_hands, caller);
		event_add(caller->ready, NULL);
	}
}

/* A daemon shows the key in its first message, so no crowd of strangers can push it out. */
static void make_room(struct relay *relay)
{
	GList *chosen = relay->callers.head;
	while (chosen && tls_peer_showed_key(((struct caller *)chosen->data)->link))
		chosen = chosen->next;
	if (relay->callers.head)
		turn_away((chosen ?: relay->callers.head)->data);
}

static void take_call(struct evconnlistener *listener G_GNUC_UNUSED, evutil_socket_t fd,
		      struct sockaddr *address, int size, void *data)
{
	struct relay *relay = data;
	if (relay->callers.length >= descriptors_for_connections())
		make_room(relay);
	struct caller *caller = g_new(struct caller, 1);
	*caller = (struct caller){.relay = relay,
				  .link = tls_create_link(relay->context, fd),
				  .arrived_at = g_get_monotonic_time(),
				  .address = describe_address(address, size)};
	g_queue_push_tail(&relay->callers, caller);
	/* The kernel has held the connection back until its first message came. */
	shake_hands(fd, EV_READ, caller);
}

/* Most likely we are out of descriptors. With none to free, listening goes on at the next tick. */
static void fail_to_take_call(struct evconnlistener *listener, void *data)
{
	struct relay *relay = data;
	if (!relay->callers.head)
		evconnlistener_disable(listener);
	make_room(relay);
}

static void tick(evutil_socket_t fd G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *data)
{
	struct relay *relay = data;
	gint64 now = g_get_monotonic_time();
	evconnlistener_enable(relay->listener);
	sweep_sessions(relay);
	struct caller *oldest;
	while ((oldest = g_queue_peek_head(&relay->callers)) &&
	       now - oldest->arrived_at > HANDSHAKE_US)
		turn_away(oldest);
	struct process_id target = relay->route->process;
	if (!relay->target_ended_at && target.pid && processes_has_ended(target))
		relay->target_ended_at = now;
	if (relay->target_ended_at && now - relay->target_ended_at > FAREWELL_US) {
		relay->say("the target has ended");
		event_base_loopbreak(relay->base);
	}
}

static void stop(evutil_socket_t signal G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *base)
{
	event_base_loopbreak(base);
}

/* Returns the address, with the port that was chosen. */
static char *start_listening(struct relay *relay, const char *address, GError **error)
{
	struct addrinfo *found = remote_resolve(address, error);
	if (!found)
		return NULL;
	relay->listener =
		evconnlistener_new_bind(relay->base, take_call, relay,
					LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC |
						LEV_OPT_REUSEABLE | LEV_OPT_DEFERRED_ACCEPT,
					BACKLOG, found->ai_addr, (int)found->ai_addrlen);
	int failure = errno;
	freeaddrinfo(found);
	if (!relay->listener) {
		error_set(error, ERROR_FAILED,
			  "cannot listen on %s: %s; choose another address or port", address,
			  g_strerror(failure));
		return NULL;
	}
	evconnlistener_set_error_cb(relay->listener, fail_to_take_call);
	struct sockaddr_storage bound = {0};
	socklen_t size = sizeof(bound);
	getsockname(evconnlistener_get_fd(relay->listener), (struct sockaddr *)&bound, &size);
	return describe_address((struct sockaddr *)&bound, size);
}

static bool listen_and_serve(struct relay *relay, const char *address, const char *target,
			     GError **error)
{
	g_autofree char *bound = start_listening(relay, address, error);
	if (!bound)
		return false;
	struct event *events[] = {evsignal_new(relay->base, SIGINT, stop, relay->base),
				  evsignal_new(relay->base, SIGTERM, stop, relay->base),
				  event_new(relay->base, -1, EV_PERSIST, tick, relay)};
	evsignal_add(events[0], NULL);
	evsignal_add(events[1], NULL);
	event_add(events[2], &(struct timeval){.tv_usec = TICK_US});
	relay->say("relaying %s on %s", target, bound);
	event_base_dispatch(relay->base);

	evconnlistener_free(relay->listener);
	while (!g_queue_is_empty(&relay->callers))
		drop_caller(g_queue_peek_head(&relay->callers));
	eventfd_write(relay->cancel_fd, 1);
	g_ptr_array_set_size(relay->sessions, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
		event_free(events[i]);
	return true;
}

bool relay_server_run(const char *address, SSL_CTX *context, struct route *route,
		      const char *target, relay_server_say *say, GError **error)
{
	struct relay relay = {.base = event_base_new(),
			      .say = say,
			      .route = route,
			      .context = context,
			      .sessions = g_ptr_array_new_with_free_func(end_session),
			      .cancel_fd = eventfd(0, EFD_CLOEXEC)};
	bool served = listen_and_serve(&relay, address, target, error);
	close(relay.cancel_fd);
	g_ptr_array_unref(relay.sessions);
	event_base_free(relay.base);
	return served;
}
