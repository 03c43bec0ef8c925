/* heapcensus-stub --list: the processes of this host or of a cgroup, as docs/protocol.md describes.
 */
#pragma once

/* Returns the exit status. */
int list_processes(void);
