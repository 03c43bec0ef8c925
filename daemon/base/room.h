/* The memory that the daemon may still take. More could endanger a target on the same host. */
#pragma once

#include <stdint.h>

/* What the host and our cgroups have left, less a margin. */
uint64_t room_left(void);
