/*
 * A live target as a source. Each call sends one request to the stub and waits for its reply. If
 * the stub goes away meanwhile, as at an exec, connection.h finds the next one and the request is
 * sent again where that is safe.
 */
#pragma once

#include "source/link/route.h"

/* Takes the route over. */
MUST_CHECK struct source *client_open(struct route *route, const struct source_options *options,
				      GError **error);
