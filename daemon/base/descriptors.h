#pragma once

#include <glib.h>
#include <sys/resource.h>

/* How many connections a server may hold, so that strangers cannot use up our descriptors. */
static inline unsigned descriptors_for_connections(void)
{
	enum {
		MAX_CONNECTIONS = 256
	};
	struct rlimit limit;
	getrlimit(RLIMIT_NOFILE, &limit);
	return (unsigned)MIN(limit.rlim_cur / 4, MAX_CONNECTIONS);
}
