/* Weighs a process against its descendants, to tell when it is they that hold the memory. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* Of anonymous memory. Our own processes are left out, and so are any past the first few hundred.
 */
struct family {
	uint64_t own_bytes, descendants_bytes;
};

struct family family_weigh(pid_t pid);
