#include "source/route.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "source/local.h"
#include "source/remote.h"
#include "source/via.h"

struct route *route_find(const char *word, const struct source_options *options, GError **error)
{
	if (options->via)
		return via_route(word, options, error);
	struct stat status;
	bool exists = stat(word, &status) == 0;
	if (exists && S_ISSOCK(status.st_mode))
		return local_route_to_socket(word, options, error);
	if (strchr(word, '/')) {
		error_set(error, ERROR_FAILED, "cannot use %s: %s; give a process's id or name",
			  word, exists ? "it is not a stub's socket" : g_strerror(errno));
		return NULL;
	}
	struct process_id process;
	if (remote_is_address(word) && (options->psk_file || !processes_find(word, &process, NULL)))
		return remote_route(word, options, error);
	return processes_find(word, &process, error) ? local_route_to_process(process, options)
						     : NULL;
}

void route_destroy(struct route *route)
{
	route->kind->release(route);
	g_free(route);
}

struct link *route_connect(struct route *route, int cancel_fd, GError **error)
{
	struct link *link = route->kind->connect(route, cancel_fd, error);
	if (link)
		link->cancel_fd = cancel_fd;
	return link;
}

bool route_turn_outside(struct route *route)
{
	if (!route->went_inside || !route->process.pid)
		return false;
	route->outside = true;
	return true;
}
