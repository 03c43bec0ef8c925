#include "base/room.h"

#include "stub/headroom.h"

#define MARGIN (32 * MIB)

uint64_t room_left(void)
{
	struct headroom_files files;
	headroom_locate(&files, "/proc", getpid());
	uint64_t bytes = headroom_measure(&files).bytes;
	return bytes - MIN(bytes, MARGIN);
}
