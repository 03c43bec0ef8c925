#include "source/link/route.h"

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
