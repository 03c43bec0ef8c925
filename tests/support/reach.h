/* What the tests of targets, links and files share. */
#pragma once

#include "tests/support/process.h"
#include "tests/support/table.h"

/* The census as CSV, of a command that must succeed. */
#define reach_census(...) reach_output(heapcensus("census", "--format", "csv", __VA_ARGS__))
const char *reach_output(struct process *process);

/* Gives the output of a shell's script, which must succeed. The arguments are $1 and so on. */
const char *reach_shell(const char *script, const char *const *arguments);

/* Waits until the process sleeps, and gives a number that grows whenever it is woken or stopped. */
uint64_t reach_wakeups(const struct process *process);

/* The port that a relay has announced. */
const char *reach_relay_port(struct process *relay);
