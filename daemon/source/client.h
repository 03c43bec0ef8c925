/* A live source: the daemon's side of the conversation with a stub. */
#pragma once

#include "source/link/route.h"

/* Takes the route over. */
MUST_CHECK struct source *client_open(struct route *route, const struct source_options *options,
				      GError **error);
