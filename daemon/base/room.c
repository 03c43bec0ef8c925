#include "base/room.h"

#include <stdatomic.h>

#include "stub/family.h"
#include "stub/headroom.h"
#include "stub/proc.h"

/* For the target's growth, and for our own small allocations. */
#define MARGIN (32 * MIB)
/* The kernel can take cached pages back, so they may come closer to a limit. */
#define CACHE_MARGIN (16 * MIB)
#define LEAST_CACHE (8 * MIB)
#define LIMIT_MARGIN (16 * MIB)

static _Atomic pid_t local_target;
static uint64_t limit = UINT64_MAX;

void room_offer_as_victim(void)
{
	headroom_offer_as_victim(getpid());
}

void room_share_with(pid_t target)
{
	local_target = target;
}

void room_set_limit(uint64_t bytes)
{
	limit = bytes;
}

static uint64_t less(uint64_t bytes, uint64_t taken)
{
	return bytes - MIN(bytes, taken);
}

static uint64_t measure_headroom(void)
{
	struct headroom_files files;
	pid_t target = local_target;
	headroom_locate(&files, "/proc", target > 0 ? target : getpid());
	return headroom_measure_own(&files).bytes;
}

uint64_t room_left(void)
{
	return less(measure_headroom(), MARGIN);
}

uint64_t room_left_for_memory(void)
{
	char status[PROC_TEXT_SIZE];
	proc_read_status(getpid(), status);
	uint64_t held = (proc_number(status, "RssAnon:") + proc_number(status, "VmSwap:")) * KIB;
	uint64_t room = room_left();
	return MIN(room, less(limit, held + LIMIT_MARGIN));
}

uint64_t room_for_cache(void)
{
	uint64_t bytes = less(measure_headroom(), CACHE_MARGIN);
	return MAX(bytes, LEAST_CACHE);
}

bool room_lacks_cache(uint64_t freed)
{
	return measure_headroom() + freed < CACHE_MARGIN + LEAST_CACHE;
}

struct room_traffic room_measure_traffic(void)
{
	char io[PROC_TEXT_SIZE] = "", status[PROC_TEXT_SIZE];
	proc_read(getpid(), "io", io, sizeof(io));
	proc_read_status(getpid(), status);
	return (struct room_traffic){
		proc_number(io, "read_bytes:"), proc_number(io, "write_bytes:"),
		proc_number(status, "RssFile:") * KIB, proc_number(status, "RssAnon:") * KIB};
}

void room_taken_by(int pid, uint64_t *own, uint64_t *of_descendants)
{
	struct family family = family_weigh(pid);
	*own = family.own_bytes;
	*of_descendants = family.descendants_bytes;
}
