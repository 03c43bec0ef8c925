#include "base/room.h"

#include <stdatomic.h>

#include "stub/headroom.h"

#define MARGIN (32 * MIB)

static _Atomic pid_t local_target;

void room_offer_as_victim(void)
{
	headroom_offer_as_victim(getpid());
}

void room_share_with(pid_t target)
{
	local_target = target;
}

uint64_t room_left(void)
{
	struct headroom_files files;
	pid_t target = local_target;
	headroom_locate(&files, "/proc", target > 0 ? target : getpid());
	uint64_t bytes = headroom_measure_own(&files).bytes;
	return bytes - MIN(bytes, MARGIN);
}
