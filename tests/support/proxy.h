/* A TCP proxy on loopback, which overhears a link and can cut it. */
#pragma once

#include <sys/types.h>

#include "tests/support/testing.h"

/*
 * Listens in the network namespace of a process or, with 0, in ours. It passes one connection at a
 * time on to that IPv4 address, and lasts until the test ends.
 */
struct proxy *proxy_start(pid_t neighbour, const char *host, const char *port);
const char *proxy_port(const struct proxy *proxy);

/* Has it cut the connection once this many more bytes have come from the server. */
void proxy_cut_after(struct proxy *proxy, size_t bytes);

/* All that has come from the server. It lives until the test ends. */
GBytes *proxy_overheard(struct proxy *proxy);
