/* The memory that the daemon may still take. More could endanger a target on the same host. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Asks the kernel to kill the daemon first if memory runs out. Later children inherit that. */
void room_offer_as_victim(void);

/* Names a target on this host, whose limit the daemon may share. */
void room_share_with(pid_t target);

/* What the host and our cgroups have left, less a margin. */
uint64_t room_left(void);
