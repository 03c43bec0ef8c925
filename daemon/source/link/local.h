/*
 * Routes to a target on this host: to its inside stub if it has one, else to an outside one. The
 * inside stub is reached by its Unix socket, once the kernel confirms that the listener is the
 * target. The outside one is started as a child process.
 */
#pragma once

#include "source/link/route.h"

struct route *local_route_to_process(struct process_id process,
				     const struct source_options *options);
MUST_CHECK struct route *
local_route_to_socket(const char *path, const struct source_options *options, GError **error);

/*
 * For a command that we started. Its stub will listen on that socket; with NULL, the command has
 * stopped itself before its exec. The socket's folder goes with the route, and then no later
 * program of that process waits for us.
 */
struct route *local_route_to_launched(struct process_id process, const char *socket_path,
				      const struct source_options *options);
void local_remove_with_folder(const char *path);
