#include "stub/pagemap.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "stub/clock.h"

/* struct pm_scan_arg and struct page_region of <linux/fs.h>, which older headers lack. */
struct scan_request {
	uint64_t size, flags, start, end, walk_end, regions, region_count, max_pages;
	uint64_t inverted, all_of, any_of, returned;
};

struct scan_region {
	uint64_t start, end, categories;
};

#define SCAN_IOCTL _IOWR('f', 16, struct scan_request)

enum {
	SCAN_FILE = 1 << 2,
	SCAN_PRESENT = 1 << 3,
	SCAN_SWAPPED = 1 << 4,
	SCAN_ZERO_PAGE = 1 << 5,

	/* About a millisecond's worth, after which the visitor gets a turn. */
	MAX_PAGES_PER_SCAN = 1 << 15,
};

/* Documentation/admin-guide/mm/pagemap.rst */
#define ENTRY_PRESENT (UINT64_C(1) << 63)
#define ENTRY_SWAPPED (UINT64_C(1) << 62)
#define ENTRY_FILE (UINT64_C(1) << 61)
#define ENTRY_GUARD (UINT64_C(1) << 58)
#define ENTRY_EXCLUSIVE (UINT64_C(1) << 56)

bool pagemap_can_scan(int pagemap)
{
	struct scan_request nothing = {.size = sizeof(nothing)};
	return ioctl(pagemap, SCAN_IOCTL, &nothing) >= 0;
}

static enum page_state state_of(bool present, bool swapped, bool of_file)
{
	if (present)
		return of_file ? PAGE_OF_FILE : PAGE_PRIVATE;
	return swapped ? PAGE_SWAPPED : PAGE_ABSENT;
}

static enum page_state state_of_entry(uint64_t entry, bool tells_unshared)
{
	uint64_t kind = entry & (ENTRY_PRESENT | ENTRY_FILE | ENTRY_EXCLUSIVE);
	if (tells_unshared && kind == (ENTRY_PRESENT | ENTRY_EXCLUSIVE))
		return PAGE_UNSHARED;
	return state_of(entry & ENTRY_PRESENT, (entry & ENTRY_SWAPPED) && !(entry & ENTRY_GUARD),
			entry & ENTRY_FILE);
}

static bool read_entries(int pagemap, struct range range, struct pagemap_visitor visitor)
{
	uint64_t entries[4096];
	while (range.start < range.end) {
		size_t count = MIN(COUNT_OF(entries), range_size(range) / PAGE_BYTES);
		ssize_t size = (ssize_t)(count * sizeof(*entries));
		off_t offset = (off_t)(range.start / PAGE_BYTES * sizeof(*entries));
		if (pread(pagemap, entries, (size_t)size, offset) != size ||
		    clock_now() > visitor.deadline)
			return false;
		for (size_t first = 0, next; first < count; first = next) {
			enum page_state state =
				state_of_entry(entries[first], visitor.tells_unshared);
			for (next = first + 1;
			     next < count &&
			     state_of_entry(entries[next], visitor.tells_unshared) == state;)
				next++;
			struct range pages = {range.start + first * PAGE_BYTES,
					      range.start + next * PAGE_BYTES};
			if (state != PAGE_ABSENT && !visitor.visit(visitor.context, pages, state))
				return false;
		}
		range.start += count * PAGE_BYTES;
	}
	return true;
}

bool pagemap_walk(int pagemap, struct range range, struct pagemap_visitor visitor)
{
	if (visitor.tells_unshared)
		return read_entries(pagemap, range, visitor);
	struct scan_region regions[256];
	while (range.start < range.end) {
		struct scan_request request = {
			.size = sizeof(request),
			.start = range.start,
			.end = range.end,
			.regions = (uintptr_t)regions,
			.region_count = COUNT_OF(regions),
			.max_pages = MAX_PAGES_PER_SCAN,
			.inverted = SCAN_ZERO_PAGE,
			.all_of = SCAN_ZERO_PAGE,
			.any_of = SCAN_PRESENT | SCAN_SWAPPED,
			.returned =
				SCAN_PRESENT | SCAN_SWAPPED | (visitor.tells_files ? SCAN_FILE : 0),
		};
		int count = ioctl(pagemap, SCAN_IOCTL, &request);
		if (count < 0)
			return read_entries(pagemap, range, visitor);
		for (int i = 0; i < count; i++) {
			uint64_t is = regions[i].categories;
			if (!visitor.visit(
				    visitor.context,
				    (struct range){regions[i].start, regions[i].end},
				    state_of(is & SCAN_PRESENT, is & SCAN_SWAPPED, is & SCAN_FILE)))
				return false;
		}
		if (clock_now() > visitor.deadline)
			return false;
		range.start = request.walk_end;
	}
	return true;
}
