/*
 * The relay listens and shakes hands on the event loop, where a stranger costs a little memory and
 * nothing else. Only a peer that has proved the key gets a thread and a link to the stub.
 */
#pragma once

#include "source/route.h"
#include "source/tls.h"

/* Serves until the target ends or a signal comes. `target` is its name, for messages. */
MUST_CHECK bool relay_server_run(const char *address, SSL_CTX *context, struct route *route,
				 const char *target, GError **error);
