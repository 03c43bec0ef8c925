/* What the tests of targets, links and files share. */
#pragma once

#include "tests/support/process.h"
#include "tests/support/table.h"

/* The census as CSV, of a command that must succeed. */
#define reach_census(...) reach_output(heapcensus("census", "--format", "csv", __VA_ARGS__))
const char *reach_output(struct process *process);

/* Runs a shell's script, which must succeed, with the arguments as $1 and so on. Gives its output.
 */
const char *reach_shell(const char *script, const char *const *arguments);

/* Waits until the process sleeps, and gives a number that grows whenever it is woken or stopped. */
uint64_t reach_wakeups(const struct process *process);

/* The port that a relay has announced. */
const char *reach_relay_port(struct process *relay);

/*
 * A TCP proxy on loopback, in the network namespace of a process or, with 0, in ours. It passes one
 * connection at a time on to that IPv4 address. It lasts until the test ends.
 */
struct reach_proxy *reach_start_proxy(pid_t neighbour, const char *host, const char *port);
const char *reach_proxy_port(const struct reach_proxy *proxy);

/* Has it cut the connection once this many more bytes have come from the server. */
void reach_cut_after(struct reach_proxy *proxy, size_t bytes);

/* All that has come from the server. It lives until the test ends. */
GBytes *reach_overheard(struct reach_proxy *proxy);
