#include "stub/inside/server.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <poll.h>
#include <sched.h>
#include <string.h>

#include "stub/inside/bell.h"
#include "stub/inside/futex.h"
#include "stub/inside/listener.h"
#include "stub/inside/marks.h"
#include "stub/proc.h"
#include "stub/session.h"
#include "stub/side.h"
#include "stub/spans/outlet.h"

enum {
	MAX_DAEMONS = 8,
	/* Descriptors start here, so that nothing meant for a standard stream reaches a socket. */
	STANDARD_STREAMS = 3,
};

/* For a reply in progress to end when the stub is stopped, unless the program asked for it. */
#define STOP_GRACE (100 * MILLISECONDS)

struct client {
	bool is_open;
	pid_t peer;
	uint64_t opened;
};

const bool side_is_inside = true;

static struct listener listener;
static int bell;
static struct client clients[MAX_DAEMONS];
static struct session sessions[MAX_DAEMONS];
static size_t current;
static atomic_uint connected, is_running;
static atomic_bool is_sending_for_program;
static _Atomic uint64_t stop_deadline;
static atomic_int exit_status;

/*
 * With a table of its own, the thread takes none of the program's descriptor numbers, leaves none
 * to its children, and loses nothing when it closes them all. Locks belong to the old table.
 */
static int take_own_descriptors(void)
{
	if (syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) < 0) {
		char status[PROC_TEXT_SIZE];
		if (!proc_read_status(gettid(), status) || unshare(CLONE_FILES) < 0)
			return errno;
		for (int fd = 2 * (int)proc_number(status, "FDSize:"); fd--;)
			close(fd);
	}
	for (int i = 0; i < STANDARD_STREAMS; i++)
		if (open("/", O_PATH | O_CLOEXEC) < 0)
			return errno;
	return 0;
}

int server_open(const char *path)
{
	int error = take_own_descriptors();
	if (error)
		return error;
	scratch_forget();
	memset(clients, 0, sizeof(clients));
	connected = 0;
	stop_deadline = 0;
	marks_clear();
	bell = bell_open();
	error = bell < 0 ? errno : listener_open(&listener, path);
	if (error)
		bell_close(bell);
	is_running = !error;
	return error;
}

static void drop(size_t index)
{
	clients[index].is_open = false;
	connected &= ~(1U << index);
	outlet_forget(&sessions[index].channel);
	close(sessions[index].channel.input);
	/* One that never spoke may have been a process testing whether the socket is free. */
	if (sessions[index].greeted)
		tickets_note(1U << index, 0, TICKET_DISCONNECTED);
}

static void turn_away(int fd)
{
	struct failure failure;
	struct channel *channel = scratch_alloc(sizeof(*channel));
	failure_set(&failure, FAILURE_NOT_PERMITTED,
		    "the target's stub already serves %d daemons; end one of them", MAX_DAEMONS);
	if (channel) {
		channel_open(channel, fd, fd);
		channel_send_failure(channel, &failure);
	}
	scratch_release();
	close(fd);
}

static void accept_client(void)
{
	pid_t peer;
	int fd = listener_accept(&listener, &peer);
	if (fd < 0) {
		/* If descriptors have run out, the connection is still waiting. */
		clock_sleep(10 * MILLISECONDS);
		return;
	}
	for (size_t i = 0; i < MAX_DAEMONS; i++) {
		if (clients[i].is_open && !sessions[i].greeted &&
		    clock_now() > clients[i].opened + CHANNEL_PATIENCE)
			drop(i);
		if (clients[i].is_open)
			continue;
		clients[i] = (struct client){true, peer, clock_now()};
		/* Before the Hello: once a daemon has that, the program's calls must find it. */
		connected |= 1U << i;
		session_open(&sessions[i], getpid(), fd, fd);
		return;
	}
	turn_away(fd);
}

static void broadcast(Wire__Event__Kind kind, Wire__Event *event)
{
	event->kind = kind;
	for (size_t i = 0; i < MAX_DAEMONS; i++) {
		if (clients[i].is_open && !channel_send_event(&sessions[i].channel, event))
			drop(i);
	}
}

static void pass_on_events(void)
{
	bell_silence(bell);
	for (struct mark mark; marks_take(&mark);) {
		Wire__Event event = WIRE__EVENT__INIT;
		event.label = mark.label;
		event.monotonic_ns = mark.monotonic_ns;
		broadcast(WIRE__EVENT__KIND__MARK, &event);
		outlet_add_mark(mark.monotonic_ns, mark.label);
	}
	Wire__Event event = WIRE__EVENT__INIT;
	event.ticket = tickets_take_new(connected, (const char **)&event.label);
	outlet_attend(event.ticket != 0);
	if (event.ticket)
		broadcast(WIRE__EVENT__KIND__CENSUS_WANTED, &event);
}

static void serve_client(size_t index)
{
	current = index;
	if (!session_serve(&sessions[index]))
		drop(index);
	else
		server_note(0, TICKET_HEARD_FROM);
	is_sending_for_program = false;
}

static void shut_down(void)
{
	outlet_close();
	if (exit_status >= 0) {
		Wire__Ending ending = WIRE__ENDING__INIT;
		ending.exited = exit_status != SERVER_STATUS_UNKNOWN;
		ending.exit_code = (uint32_t)exit_status & 0xff;
		Wire__Event event = WIRE__EVENT__INIT;
		event.ending = &ending;
		broadcast(WIRE__EVENT__KIND__ENDED, &event);
	}
	listener_close(&listener);
	for (size_t i = 0; i < MAX_DAEMONS; i++) {
		sessions[i].greeted = true;
		if (clients[i].is_open)
			drop(i);
	}
	bell_close(bell);
	tickets_take_new(0, &(const char *){NULL});
	futex_set(&is_running, false);
}

void server_run(void)
{
	for (bool is_last_turn = false; !is_last_turn;) {
		struct pollfd fds[MAX_DAEMONS + 2] = {[MAX_DAEMONS] = {listener.fd, POLLIN, 0},
						      {bell, POLLIN, 0}};
		for (size_t i = 0; i < MAX_DAEMONS; i++)
			fds[i] = (struct pollfd){
				clients[i].is_open ? sessions[i].channel.input : -1, POLLIN, 0};
		/* It fails for good if the program has set its limit of descriptors too low. */
		if (poll(fds, COUNT_OF(fds), stop_deadline ? 0 : outlet_timeout_ms()) < 0 &&
		    errno != EINTR)
			clock_sleep(STOP_GRACE);
		is_last_turn = stop_deadline != 0;
		pass_on_events();
		for (size_t i = 0; i < MAX_DAEMONS && !stop_deadline; i++)
			if (fds[i].revents && clients[i].is_open)
				serve_client(i);
		if (fds[MAX_DAEMONS].revents)
			accept_client();
	}
	shut_down();
}

void server_note(uint64_t ticket, enum ticket_news news)
{
	if (ticket && news == TICKET_IMAGE_TAKEN)
		is_sending_for_program = true;
	tickets_note(1U << current, ticket, news);
}

pid_t server_peer(void)
{
	return clients[current].peer;
}

void server_close_others(void)
{
	close(listener.fd);
	for (size_t i = 0; i < MAX_DAEMONS; i++)
		if (clients[i].is_open && i != current)
			close(sessions[i].channel.input);
}

bool server_is_exiting(void)
{
	return exit_status >= 0;
}

bool server_has_daemon(void)
{
	return connected != 0;
}

void server_ask_to_stop(int status)
{
	exit_status = status;
	stop_deadline = clock_now() + (is_sending_for_program ? SESSION_EXIT_PATIENCE : STOP_GRACE);
	bell_ring();
}

void server_await_stop(void)
{
	uint64_t deadline = stop_deadline + STOP_GRACE;
	while (is_running && clock_now() < deadline)
		futex_wait(&is_running, true, deadline);
	if (is_running)
		listener_unlink(&listener);
}

bool side_attend(void)
{
	return !stop_deadline || clock_now() < stop_deadline;
}

bool side_target_is_leaving(void)
{
	return stop_deadline;
}

void side_image_taken(uint64_t ticket)
{
	server_note(ticket, TICKET_IMAGE_TAKEN);
}

void side_send_spans(struct channel *channel)
{
	outlet_subscribe(channel);
}

void side_proceed(uint64_t ticket)
{
	server_note(ticket, TICKET_PROCEED);
}

void side_target_gone(struct failure *failure)
{
	failure_set(failure, FAILURE_NOT_PERMITTED,
		    "the stub inside the target cannot see it in /proc; attach by its process id");
}

Wire__Encoding side_encode(Wire__Encoding wish, const void **bytes, size_t *size)
{
	(void)wish;
	(void)bytes;
	(void)size;
	return WIRE__ENCODING__RAW;
}
