/* The memory that the daemon may still take. On the target's host, more would endanger the target.
 */
#pragma once

#include <stdint.h>

/* What the host and our cgroups have left, less a margin. */
uint64_t room_left(void);
