/* Routes to a target on this host: to its inside stub if it has one, else to an outside one. */
#pragma once

#include "source/route.h"

struct route *local_route_to_process(struct process_id process,
				     const struct source_options *options);
MUST_CHECK struct route *
local_route_to_socket(const char *path, const struct source_options *options, GError **error);

/* For a command that we started. Its stub will listen on that socket, unless that is NULL. */
struct route *local_route_to_launched(struct process_id process, const char *socket_path,
				      const struct source_options *options);
