#include "source/link/local.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/room.h"
#include "source/link/command_link.h"
#include "source/link/installation.h"

enum {
	/* How long a program that has just started, or been replaced, may take to listen. */
	LAUNCHED_PATIENCE_US = 4 * G_USEC_PER_SEC,
	RESTART_PATIENCE_US = G_USEC_PER_SEC / 4,
};

struct local_route {
	struct route route;
	char *socket_path; /* NULL: wherever the process says */
	struct link *unused_link;
	bool launched, awaits_exec;
	const char *stub_path;
};

/* By way of a descriptor, as a path may be longer than a socket's address. Sets errno. */
static int connect_to(const char *path, struct ucred *peer, uid_t *owner)
{
	int place = open(path, O_PATH | O_CLOEXEC);
	if (place < 0)
		return -1;
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", place);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct stat status;
	socklen_t size = sizeof(*peer);
	bool connected = fd >= 0 && fstat(place, &status) == 0 &&
			 connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
			 getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0;
	int failure = errno;
	close(place);
	if (connected) {
		*owner = status.st_uid;
		return fd;
	}
	if (fd >= 0)
		close(fd);
	errno = failure;
	return -1;
}

/* Nothing is said to a listener until the kernel has vouched that it is the target. */
static struct link *try_inside(const struct local_route *local)
{
	pid_t pid = local->route.process.pid;
	g_autofree char *path =
		local->socket_path ? g_strdup(local->socket_path) : processes_stub_socket(pid);
	struct ucred peer;
	uid_t owner;
	int fd = path ? connect_to(path, &peer, &owner) : -1;
	if (fd >= 0 && peer.pid == pid)
		return link_create(fd);
	if (fd >= 0)
		close(fd);
	return NULL;
}

static struct link *await_inside(const struct local_route *local, int cancel_fd)
{
	const struct route *route = &local->route;
	gint64 patience_us = local->launched      ? LAUNCHED_PATIENCE_US
			     : route->went_inside ? RESTART_PATIENCE_US
						  : 0;
	for (gint64 start = g_get_monotonic_time();;) {
		struct link *link = try_inside(local);
		gint64 waited = g_get_monotonic_time() - start;
		struct pollfd cancel = {.fd = cancel_fd, .events = POLLIN};
		if (link || waited >= patience_us || processes_has_ended(route->process) ||
		    processes_ignores_preload(route->process.pid) ||
		    poll(&cancel, 1, 1 + waited / 10000) > 0)
			return link;
	}
}

static struct link *start_outside(struct local_route *local, GError **error)
{
	g_autofree char *stub =
		local->stub_path ? g_strdup(local->stub_path) : installation_outside_stub(error);
	g_autofree char *pid = g_strdup_printf("%d", local->route.process.pid);
	/* An inside stub that cannot pause still tells of the exit. */
	bool holds_exit = local->launched && !(local->socket_path && local->route.outside);
	const char *const plain[] = {stub, pid, NULL};
	const char *const holding[] = {stub, local->awaits_exec ? "--launched" : "--hold-exit", pid,
				       NULL};
	local->awaits_exec = false;
	return stub ? command_link_start(holds_exit ? holding : plain, COMMAND_APART, error) : NULL;
}

static struct link *connect_local(struct route *route, int cancel_fd, GError **error)
{
	struct local_route *local = (struct local_route *)route;
	struct link *link = g_steal_pointer(&local->unused_link);
	/* In a stopped process, the stub's thread is stopped too. */
	if (link && route->process.pid && (route->outside || processes_is_stopped(route->process)))
		g_clear_pointer(&link, link_destroy);
	if (!link && !route->outside && !processes_is_stopped(route->process))
		link = await_inside(local, cancel_fd);
	route->went_inside = link != NULL;
	route->advice = link ? "try --outside" : "check that heapcensus-stub runs on this host";
	if (link)
		return link;
	if (route->process.pid && !processes_has_ended(route->process))
		return start_outside(local, error);
	error_set(error, ERROR_TARGET_GONE, "the target has ended");
	return NULL;
}

void local_remove_with_folder(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	unlink(path);
	rmdir(folder);
}

static void release(struct route *route)
{
	struct local_route *local = (struct local_route *)route;
	if (local->launched && local->socket_path)
		local_remove_with_folder(local->socket_path);
	g_free(local->socket_path);
	g_clear_pointer(&local->unused_link, link_destroy);
}

static struct local_route *create(struct process_id process, const char *socket_path,
				  const struct source_options *options)
{
	static const struct route_kind kind = {connect_local, release};
	room_share_with(process.pid);
	struct local_route *local = g_new(struct local_route, 1);
	*local = (struct local_route){
		.route = {.kind = &kind, .process = process, .outside = options->outside},
		.socket_path = g_strdup(socket_path),
		.stub_path = options->stub_path,
	};
	return local;
}

struct route *local_route_to_process(struct process_id process,
				     const struct source_options *options)
{
	return &create(process, NULL, options)->route;
}

struct route *local_route_to_launched(struct process_id process, const char *socket_path,
				      const struct source_options *options)
{
	struct local_route *local = create(process, socket_path, options);
	local->launched = true;
	local->route.outside = local->awaits_exec = !socket_path;
	return &local->route;
}

static const char *advise_on_socket(int failure)
{
	if (failure == EACCES || failure == EPERM)
		return "only its own user and root may use a stub; run as one of them";
	if (failure == ECONNREFUSED)
		return "nothing listens there any more; give the process's id instead";
	return "give the process's id instead";
}

struct route *local_route_to_socket(const char *path, const struct source_options *options,
				    GError **error)
{
	struct ucred peer;
	uid_t owner;
	int fd = connect_to(path, &peer, &owner);
	if (fd < 0) {
		error_set(error, errno == ECONNREFUSED ? ERROR_TARGET_GONE : ERROR_FAILED,
			  "cannot connect to %s: %s; %s", path, g_strerror(errno),
			  advise_on_socket(errno));
		return NULL;
	}
	/* A stub serves only its own user and root, so another user's listener is an impostor. */
	if (peer.uid != 0 && peer.uid != (geteuid() == 0 ? owner : geteuid())) {
		error_set(
			error, ERROR_FAILED,
			"what listens on %s belongs to another user (uid %u); run as that user, or "
			"give the process's id",
			path, peer.uid);
		close(fd);
		return NULL;
	}
	/* The kernel gives no id for a process outside our PID namespace. */
	struct process_id process;
	if (!processes_identify(peer.pid, &process, NULL))
		process = (struct process_id){0};
	struct local_route *local = create(process, path, options);
	local->unused_link = link_create(fd);
	return &local->route;
}
