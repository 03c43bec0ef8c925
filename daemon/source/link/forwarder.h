/*
 * A relay's work for one daemon: it passes frames between that daemon and a stub, and compresses
 * the pages and files that the stub sends raw. Messages that it does not know pass unchanged.
 */
#pragma once

#include "source/link/route.h"

/*
 * Makes a link of its own to the stub, and returns when either link fails or is cancelled. Several
 * threads may do this on one route.
 */
void forwarder_serve(struct link *daemon, struct route *route);
