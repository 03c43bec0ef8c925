/*
 * Reads that a device writes straight into the target's pages, while its threads do other things.
 * After a fork, a write by the target to such a page gives it a copy, and the data that arrives
 * goes to the child alone; see the notes of open(2). Since Linux 6.5, reads from local disks pin
 * their pages, and a fork leaves those with the parent.
 *
 * A read that a thread waits for is no risk, since that thread does not stop until it is done.
 */
#pragma once

#include "stub/side.h"

/* These return NULL, or why there can be no fork. The first comes before the pause. */
const char *direct_io_obstacle(const struct fork_order *order);

/* In the pause, for reads that began since the survey. `mapped` is the target's size now. */
const char *direct_io_late_obstacle(const struct fork_order *order, pid_t tid, uint64_t mapped);
