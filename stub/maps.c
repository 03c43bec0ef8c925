#include "stub/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "stub/proc.h"

/* START-END rwxp OFFSET MAJOR:MINOR INODE PATH */
static bool parse_area(char *line, struct area *area)
{
	area->range.start = strtoull(line, &line, 16);
	area->range.end = strtoull(line + 1, &line, 16);
	area->readable = line[1] == 'r';
	area->writable = line[2] == 'w';
	area->executable = line[3] == 'x';
	area->shared = line[4] == 's';
	area->file_offset = strtoull(line + 5, &line, 16);
	unsigned long device_major = strtoul(line, &line, 16);
	unsigned long device_minor = strtoul(line + 1, &line, 16);
	area->device = makedev(device_major, device_minor);
	area->inode = strtoull(line, &line, 10);
	area->path = scratch_copy_text(line + strspn(line, " "));
	return area->path != NULL;
}

static void parse_detail(const char *line, struct area_details *details)
{
	const char *flags = proc_field(line, "VmFlags:");
	if (flags) {
		details->known = true;
		details->not_forked = strstr(line, " dc");
		details->wiped_on_fork = strstr(line, " wf");
		details->is_device = strstr(line, " io") || strstr(line, " pf");
		details->has_userfault =
			strstr(line, " um") || strstr(line, " uw") || strstr(line, " ui");
	} else if (line[0] == 'R') {
		details->resident += proc_number(line, "Rss:") * KIB;
	} else if (line[0] == 'A') {
		details->anonymous += proc_number(line, "Anonymous:") * KIB;
		details->huge += proc_number(line, "AnonHugePages:") * KIB;
	} else if (line[0] == 'L') {
		details->lazily_freed += proc_number(line, "LazyFree:") * KIB;
	} else if (line[0] == 'P') {
		uint64_t reserved = proc_number(line, "Private_Hugetlb:") * KIB;
		details->resident += reserved;
		details->proportional += reserved + proc_number(line, "Pss:") * KIB;
		details->anonymous += reserved;
		details->huge += reserved;
	} else if (line[0] == 'S') {
		details->swapped += proc_number(line, "Swap:") * KIB;
	}
}

/* A process that runs may change its mappings between two reads, and the later line is right. */
static void trim_before(struct maps *maps, target_addr start)
{
	while (maps->areas.count) {
		struct range *last = &maps->areas.items[maps->areas.count - 1].range;
		last->end = MIN(last->end, start);
		if (last->start < start)
			return;
		maps->areas.count--;
	}
}

bool maps_read(pid_t pid, bool with_details, struct maps *maps)
{
	*maps = (struct maps){0};
	PROC_LINES(lines, proc_open(pid, with_details ? "smaps" : "maps", O_RDONLY));
	if (lines.fd < 0)
		return false;
	struct area *area = NULL;
	for (char *line; (line = proc_lines_next(&lines));) {
		if (line[0] >= 'A' && line[0] <= 'Z') {
			if (area)
				parse_detail(line, &area->details);
			continue;
		}
		trim_before(maps, strtoull(line, NULL, 16));
		area = LIST_APPEND(&maps->areas);
		if (!area || !parse_area(line, area))
			return false;
		/* Not a real mapping: it lies in the kernel's half of the address space. */
		if (strcmp(area->path, "[vsyscall]") == 0)
			maps->areas.count--;
	}
	errno = lines.has_left_out ? ENAMETOOLONG : ESRCH;
	return !lines.failed && !lines.has_left_out && maps->areas.count;
}

const struct area *maps_find(const struct maps *maps, target_addr address)
{
	size_t low = 0, high = maps->areas.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct area *area = &maps->areas.items[middle];
		if (range_has(area->range, address))
			return area;
		if (address < area->range.start)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}

bool maps_is_anonymous(const struct area *area)
{
	if (area->shared)
		return false;
	if (area->inode)
		return strcmp(area->path, "/dev/zero") == 0 ||
		       strcmp(area->path, "/anon_hugepage (deleted)") == 0;
	return !area->path[0] || strcmp(area->path, "[heap]") == 0 ||
	       strcmp(area->path, "[stack]") == 0 || strncmp(area->path, "[anon:", 6) == 0;
}
