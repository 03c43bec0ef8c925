/* The route to a relay on another host: a TCP connection, secured by tls.h. */
#pragma once

#include <netdb.h>

#include "source/link/route.h"

/* Whether the word reads HOST:PORT or [IPV6]:PORT. */
bool remote_is_address(const char *word);

/* Free the result with freeaddrinfo(). */
MUST_CHECK struct addrinfo *remote_resolve(const char *address, GError **error);

MUST_CHECK struct route *remote_route(const char *address, const struct source_options *options,
				      GError **error);
