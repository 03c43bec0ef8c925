#include "source/connection.h"

#include <sys/epoll.h>

#include "source/decoder.h"
#include "source/requests.h"

static void drop(struct connection *connection, struct replies **stub)
{
	if (!*stub)
		return;
	/* Closing is not enough while a child that we are starting still shares the descriptor. */
	epoll_ctl(connection->event_fd, EPOLL_CTL_DEL, replies_link(*stub)->read_fd, NULL);
	g_clear_pointer(stub, replies_destroy);
}

static bool take_hello(struct connection *connection, const Wire__Hello *hello, GError **error)
{
	if (!decoder_check_hello(hello, error))
		return false;
	struct process_id told = {(pid_t)hello->process->pid, hello->process->start_ticks};
	struct process_id before = connection->told, here = connection->route->process;
	if (!here.pid && before.pid &&
	    (told.pid != before.pid || told.start_ticks != before.start_ticks))
		return error_set(error, ERROR_TARGET_GONE,
				 "the target has ended, and another process has taken its place");
	connection->told = told;
	decoder_take_process(hello, connection->process);
	connection->process->pid = here.pid ?: told.pid;
	return true;
}

static void hear(void *context, const Wire__Event *told)
{
	struct connection *connection = context;
	if (told->kind == WIRE__EVENT__KIND__EXEC && told->process)
		decoder_take_program(told->process, connection->process);
	events_listen(&connection->events, told);
}

static bool greet_once(struct connection *connection, GError **error)
{
	struct link *link = route_connect(connection->route, connection->cancel_fd, error);
	if (!link)
		return false;
	connection->stub = replies_create(link, hear, connection);
	replies_count_bytes(connection->stub, connection->received);
	epoll_ctl(connection->event_fd, EPOLL_CTL_ADD, link->read_fd,
		  &(struct epoll_event){.events = EPOLLIN});
	/* A stub that cannot serve says why and leaves; its reason matters more than this. */
	(void)!requests_hello(link, NULL);
	const Wire__Reply *reply = replies_expect(connection->stub, WIRE__REPLY__BODY_HELLO, error);
	link->patience_ms = LINK_SILENCE_MS;
	if (reply && take_hello(connection, reply->hello, error))
		return true;
	bool has_left = link->hung_up;
	drop(connection, &connection->stub);
	if (!has_left && error_is(*error, ERROR_LINK_LOST))
		route_turn_outside(connection->route);
	return false;
}

static bool greet(struct connection *connection, GError **error)
{
	struct route *route = connection->route;
	for (int tries = 1; !greet_once(connection, error); tries++) {
		if (!route->went_inside || !route->process.pid ||
		    !error_is(*error, ERROR_LINK_LOST))
			return false;
		if (tries >= CONNECTION_MAX_TRIES)
			route_turn_outside(route);
		g_clear_error(error);
	}
	return true;
}

static bool has_ended(const struct connection *connection)
{
	struct process_id process = connection->route->process;
	return connection->events.has_ended || (process.pid && processes_has_ended(process));
}

bool connection_open(struct connection *connection, GError **error)
{
	g_autoptr(GError) cause = NULL;
	if (greet(connection, &cause))
		return true;
	if (error_is(cause, ERROR_LINK_LOST))
		return error_set(error, ERROR_LINK_LOST, "cannot reach the target: %s; %s",
				 cause->message, connection->route->advice);
	g_propagate_error(error, g_steal_pointer(&cause));
	return false;
}

void connection_release(struct connection *connection)
{
	drop(connection, &connection->stub);
	drop(connection, &connection->beside);
	route_destroy(connection->route);
	g_clear_error(&connection->loss);
	events_release(&connection->events);
}

/* Keeps the error as the answer to every call, until there is a link again. */
static void record_loss(struct connection *connection, GError *cause)
{
	drop(connection, &connection->stub);
	g_clear_error(&connection->loss);
	connection->loss = cause;
	if (!error_is(cause, ERROR_TARGET_GONE) && !error_is(cause, ERROR_CANCELLED) &&
	    has_ended(connection)) {
		g_clear_error(&connection->loss);
		error_set(&connection->loss, ERROR_TARGET_GONE, "the target has ended");
	}
	if (error_is(connection->loss, ERROR_TARGET_GONE))
		events_add(&connection->events, (struct source_event){.kind = SOURCE_ENDED});
	else if (error_is(connection->loss, ERROR_LINK_LOST))
		g_prefix_error(&connection->loss, "the link to the target is lost: ");
}

static bool check_link(const struct connection *connection, GError **error)
{
	if (!connection->stub)
		g_propagate_error(error, g_error_copy(connection->loss));
	return connection->stub;
}

bool connection_is_ready(struct connection *connection, GError **error)
{
	if (!check_link(connection, error))
		return false;
	if (connection->route->went_inside && processes_is_stopped(connection->route->process))
		return error_set(error, ERROR_SKIPPED,
				 "the target is stopped, and its stub with it; let it continue");
	return true;
}

bool connection_renew(struct connection *connection, GError **error)
{
	if (connection->events.has_ended && !connection->stub)
		return check_link(connection, error);
	drop(connection, &connection->stub);
	GError *cause = NULL;
	if (!greet(connection, &cause))
		record_loss(connection, cause);
	return check_link(connection, error);
}

void connection_proceed(struct connection *connection, uint64_t ticket)
{
	struct replies *stub = connection->beside ?: connection->stub;
	/* A link that has failed shows when it is next read. */
	if (stub)
		(void)!requests_proceed(replies_link(stub), ticket, NULL);
}

/* An inside stub goes away when its process replaces its program or closes every descriptor. */
static bool follow_program(struct connection *connection, GError **error)
{
	if (!connection_renew(connection, error))
		return false;
	connection->programs++;
	events_add(&connection->events, (struct source_event){.kind = SOURCE_EXEC});
	connection_proceed(connection, 0);
	return true;
}

static bool can_go_outside(struct connection *connection)
{
	if (route_turn_outside(connection->route)) {
		connection->beside = g_steal_pointer(&connection->stub);
		return true;
	}
	/* A relay has turned by itself, for the next link. */
	return connection->route->is_far && connection->process->stub_inside;
}

bool connection_recover(struct connection *connection, GError *cause, GError **error)
{
	if (replies_refused(connection->stub) && !error_is(cause, ERROR_TARGET_GONE)) {
		if (error_is(cause, ERROR_NOT_PERMITTED) && can_go_outside(connection)) {
			g_error_free(cause);
			return connection_renew(connection, error);
		}
		g_propagate_error(error, cause);
		return false;
	}
	bool has_left = replies_link(connection->stub)->hung_up;
	/* After a failed request, how the target ended may be still unread. */
	while (has_left && replies_poll(connection->stub, NULL))
		;
	record_loss(connection, cause);
	if (has_left && connection->route->went_inside && !connection->events.has_ended)
		return follow_program(connection, error);
	return check_link(connection, error);
}

static void listen_beside(struct connection *connection)
{
	g_autoptr(GError) cause = NULL;
	while (g_queue_is_empty(&connection->events.queue) &&
	       replies_poll(connection->beside, &cause))
		;
	if (!cause)
		return;
	drop(connection, &connection->beside);
	if (has_ended(connection) || error_is(cause, ERROR_CANCELLED))
		return;
	connection->route->outside = false;
	follow_program(connection, NULL);
}

bool connection_next_event(struct connection *connection, struct source_event *event,
			   GError **error)
{
	if (connection->beside)
		listen_beside(connection);
	while (connection->stub && g_queue_is_empty(&connection->events.queue)) {
		GError *cause = NULL;
		if (!replies_poll(connection->stub, &cause) &&
		    (!cause || !connection_recover(connection, cause, NULL)))
			break;
	}
	if (events_take(&connection->events, event))
		return true;
	check_link(connection, error);
	return false;
}
