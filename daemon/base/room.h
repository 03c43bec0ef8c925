/* The memory that the daemon may still take. More could endanger a target on the same host. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Asks the kernel to kill the daemon first if memory runs out. Later children inherit that. */
void room_offer_as_victim(void);

/* Names a target on this host, whose limit the daemon may share. */
void room_share_with(pid_t target);

/* The most anonymous memory that the user lets us hold. */
void room_set_limit(uint64_t bytes);

/* What the host and our cgroups have left, less a margin. Cached files count as free. */
uint64_t room_left(void);

/* How much more anonymous memory that and the user's limit allow. */
uint64_t room_left_for_memory(void);

/* How much of our files may be in the page cache. */
uint64_t room_for_cache(void);

/* Whether even the least cache would reach into the margin, once we have freed that much. */
bool room_lacks_cache(uint64_t freed);

/* Figures of the daemon's own, in bytes; 0 where the kernel does not tell. */
struct room_traffic {
	uint64_t read, dirtied; /* from a disk, and in the page cache */
	uint64_t resident_files, anonymous;
};

/* Cheap enough for each millisecond. */
struct room_traffic room_measure_traffic(void);

/* The anonymous memory of a process of this host, and that of all its descendants. */
void room_taken_by(int pid, uint64_t *own, uint64_t *of_descendants);
