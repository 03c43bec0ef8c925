/*
 * The server of `heapcensus relay`, through which daemons on other hosts reach a target on this
 * one. It accepts connections and does their TLS handshakes on an event loop, where a stranger
 * costs only a little memory. A peer that has proved the key gets a thread, which runs forwarder.h.
 */
#pragma once

#include "source/link/route.h"
#include "source/link/tls.h"

/* Tells the user who came and went. */
typedef G_GNUC_PRINTF(1, 2) void relay_server_say(const char *format, ...);

/* Serves until the target ends or a signal comes. `target` is its name, for messages. */
MUST_CHECK bool relay_server_run(const char *address, SSL_CTX *context, struct route *route,
				 const char *target, relay_server_say *say, GError **error);
