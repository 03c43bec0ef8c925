/*
 * The relay listens and shakes hands on the event loop, where a stranger costs a little memory and
 * nothing else. Only a peer that has proved the key gets a thread and a link to the stub.
 */
#pragma once

#include "source/link/route.h"
#include "source/link/tls.h"

/* Tells the user who came and went. */
typedef G_GNUC_PRINTF(1, 2) void relay_server_say(const char *format, ...);

/* Serves until the target ends or a signal comes. `target` is its name, for messages. */
MUST_CHECK bool relay_server_run(const char *address, SSL_CTX *context, struct route *route,
				 const char *target, relay_server_say *say, GError **error);
