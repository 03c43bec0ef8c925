#include "stub/direct_io.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "stub/kernel.h"
#include "stub/proc.h"

#define MAY_READ_DIRECTLY                                                                          \
	"it uses AIO, io_uring or pinned memory, and before Linux 6.5 a fork can lose O_DIRECT reads; use --pause fork if it makes none"

static bool kernel_pins_reads(void)
{
	return !kernel_is_before(6, 5);
}

static bool has_io_ring(const struct maps *maps)
{
	FOR_EACH (area, &maps->areas)
		if (proc_field(area->path, "/[aio]") ||
		    proc_field(area->path, "anon_inode:[io_uring]"))
			return true;
	return false;
}

static bool may_have_pinned_memory(pid_t tid)
{
	char status[PROC_TEXT_SIZE];
	return !proc_read_status(tid, status) || proc_number(status, "VmPin:");
}

/* Network file systems and FUSE took longer to pin their pages, and some still do not. */
static bool is_on_local_disk(pid_t tid, int number)
{
	char name[32];
	snprintf(name, sizeof(name), "fd/%d", number);
	AUTO_CLOSE int place = proc_open(tid, name, O_PATH);
	struct stat file;
	struct statfs system;
	if (fstat(place, &file) < 0 || fstatfs(place, &system) < 0)
		return false;
	return S_ISBLK(file.st_mode) || system.f_type == EXT4_SUPER_MAGIC ||
	       system.f_type == XFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC ||
	       system.f_type == TMPFS_MAGIC;
}

static bool could_lose_reads(pid_t tid, int number)
{
	char name[32], text[128];
	snprintf(name, sizeof(name), "fdinfo/%d", number);
	if (proc_read(tid, name, text, sizeof(text)) < 0)
		return errno != ENOENT;
	const char *field = proc_field(text, "flags:");
	if (!field)
		return true;
	unsigned long flags = strtoul(field, NULL, 8);
	return (flags & O_DIRECT) && (flags & O_ACCMODE) != O_WRONLY &&
	       !(kernel_pins_reads() && is_on_local_disk(tid, number));
}

static bool any_file_could_lose_reads(pid_t tid)
{
	__attribute__((cleanup(proc_ids_close))) struct proc_ids numbers = {
		.fd = proc_open(tid, "fdinfo", O_RDONLY)};
	/* Such a list leaves out 0. */
	int number = 0;
	do
		if (could_lose_reads(tid, number))
			return true;
	while ((number = proc_ids_next(&numbers)));
	return numbers.failed;
}

const char *direct_io_obstacle(const struct fork_order *order)
{
	pid_t tid = proc_live_thread(order->pid);
	bool has_ring = has_io_ring(order->survey);
	if (has_ring && any_file_could_lose_reads(tid))
		return "it makes asynchronous O_DIRECT reads, which a fork could lose except from a local disk on Linux 6.5 or later";
	/* A file may be opened at any moment, and looking at all of them is too slow for a pause.
	 */
	if (!kernel_pins_reads() && !order->is_forced && (has_ring || may_have_pinned_memory(tid)))
		return MAY_READ_DIRECTLY;
	return NULL;
}

const char *direct_io_late_obstacle(const struct fork_order *order, pid_t tid, uint64_t mapped)
{
	if (kernel_pins_reads() || order->is_forced)
		return NULL;
	uint64_t surveyed = 0;
	FOR_EACH (area, &order->survey->areas)
		surveyed += range_size(area->range);
	if (mapped == surveyed)
		return NULL;
	struct maps now;
	if (!maps_read(tid, false, &now))
		return "its mappings could not be read";
	return has_io_ring(&now) ? MAY_READ_DIRECTLY : NULL;
}
