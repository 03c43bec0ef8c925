#include "stub/pages.h"

#include <string.h>
#include <sys/mman.h>

#include "stub/clock.h"
#include "stub/pagemap.h"
#include "stub/proc.h"

/* Beyond these sizes a mapped file is a store of data, and would swamp the image. */
#define LARGEST_WHOLE_FILE (256 * MIB)
#define LARGEST_SHARED_FILE (64 * MIB)

#define COPY_STEP (2 * MIB)

enum selection {
	SELECT_NONE,
	SELECT_TOUCHED, /* anonymous memory */
	SELECT_CHANGED, /* a file's private copies */
	SELECT_WHOLE,
	SELECT_MAPPED_IN, /* shared memory, where reading a hole would fill it */
};

struct selector {
	struct pages *pages;
	struct region *region;
	enum selection selection;
	target_addr reached;
	int memory;
	uint64_t zero_bytes; /* how much of what looks present is the shared page of zeros */
};

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static bool is_shared_memory(const struct area *area)
{
	return starts_with(area->path, "/dev/zero") || starts_with(area->path, "/dev/shm/") ||
	       starts_with(area->path, "/SYSV") || starts_with(area->path, "/memfd:") ||
	       starts_with(area->path, "[anon_shmem:");
}

static enum selection choose(const struct area *area)
{
	const struct area_details *details = &area->details;
	if (details->is_device)
		return SELECT_NONE;
	/* Pages that were filled and then closed off still hold their pointers. */
	if (!area->readable && !area->writable)
		return maps_is_anonymous(area) && (details->anonymous || details->swapped)
			       ? SELECT_TOUCHED
			       : SELECT_NONE;
	if (maps_is_anonymous(area))
		return SELECT_TOUCHED;
	if (area->shared && is_shared_memory(area))
		return area->writable ? SELECT_MAPPED_IN : SELECT_NONE;
	if (area->path[0] != '/' || (starts_with(area->path, "/dev/") && !is_shared_memory(area)))
		return SELECT_NONE;
	if (area->shared)
		return area->writable && details->resident <= LARGEST_SHARED_FILE ? SELECT_MAPPED_IN
										  : SELECT_NONE;
	if (area->writable)
		return range_size(area->range) <= LARGEST_WHOLE_FILE ? SELECT_WHOLE
								     : SELECT_CHANGED;
	return details->known && !details->anonymous && !details->swapped ? SELECT_NONE
									  : SELECT_CHANGED;
}

uint64_t pages_estimate(const struct area *area)
{
	switch (choose(area)) {
	case SELECT_NONE:
		return 0;
	case SELECT_WHOLE:
		return range_size(area->range);
	case SELECT_MAPPED_IN:
		return area->details.resident;
	default:
		return area->details.anonymous + area->details.swapped;
	}
}

static bool append_run(struct selector *selector, struct range range, bool resident)
{
	struct pages *pages = selector->pages;
	if (range.start >= range.end)
		return true;
	pages->bytes += range_size(range);
	struct run *run =
		selector->region->run_count ? &pages->runs.items[pages->runs.count - 1] : NULL;
	if (run && run->range.end == range.start && run->resident == resident) {
		run->range.end = range.end;
		return true;
	}
	run = LIST_APPEND(&pages->runs);
	if (!run)
		return false;
	/* A kernel may be set to keep even a debugger out of pages without access. */
	bool must_be_read = resident && selector->selection == SELECT_TOUCHED &&
			    selector->region->area.readable;
	*run = (struct run){range, resident, must_be_read, NULL};
	selector->region->run_count++;
	return true;
}

static bool add_run(struct selector *selector, struct range range, bool resident)
{
	const struct pages *pages = selector->pages;
	if (resident)
		selector->region->resident += range_size(range);
	for (size_t i = 0; i < pages->left_out_count; i++) {
		struct range hole = {page_ceiling(pages->left_out[i]->start),
				     page_floor(pages->left_out[i]->end)};
		if (hole.start >= hole.end || hole.end <= range.start || hole.start >= range.end)
			continue;
		if (!append_run(selector, (struct range){range.start, hole.start}, resident))
			return false;
		range.start = hole.end;
	}
	return append_run(selector, range, resident);
}

static bool is_zero(int memory, target_addr page)
{
	uint8_t bytes[PAGE_BYTES];
	return proc_read_memory(memory, page, bytes, sizeof(bytes)) && !bytes[0] &&
	       memcmp(bytes, bytes + 1, sizeof(bytes) - 1) == 0;
}

/* Which of the pages of zeros are left out makes no difference to the image. */
static bool add_all_but_zeros(struct selector *selector, struct range range)
{
	for (; selector->zero_bytes && range.start < range.end; range.start += PAGE_BYTES) {
		if (is_zero(selector->memory, range.start))
			selector->zero_bytes -= PAGE_BYTES;
		else if (clock_now() > selector->pages->deadline ||
			 !add_run(selector, (struct range){range.start, range.start + PAGE_BYTES},
				  true))
			return false;
	}
	return add_run(selector, range, true);
}

static bool select_pages(void *context, struct range range, enum page_state state)
{
	struct selector *selector = context;
	bool resident = state != PAGE_SWAPPED;
	if (!guard_allows(selector->pages->guard))
		return false;
	switch (selector->selection) {
	case SELECT_WHOLE: {
		struct range gap = {selector->reached, range.start};
		selector->reached = range.end;
		return add_run(selector, gap, false) && add_run(selector, range, resident);
	}
	case SELECT_CHANGED:
		return state == PAGE_OF_FILE || add_run(selector, range, resident);
	case SELECT_MAPPED_IN:
		return !resident || add_run(selector, range, true);
	default:
		return resident ? add_all_but_zeros(selector, range)
				: add_run(selector, range, false);
	}
}

static bool select_from(struct selector *selector, int pagemap)
{
	struct pagemap_visitor visitor = {select_pages, selector, selector->pages->deadline,
					  .tells_files = selector->selection == SELECT_CHANGED};
	return pagemap_walk(pagemap, selector->region->area.range, visitor);
}

static bool count_present(void *context, struct range range, enum page_state state)
{
	if (state != PAGE_SWAPPED)
		*(uint64_t *)context += range_size(range);
	return true;
}

/* Without PAGEMAP_SCAN the mapping comes with details, for what a walk cannot tell. */
static bool select_touched(struct selector *selector, const struct area *area, int pagemap)
{
	uint64_t present = 0, deadline = selector->pages->deadline;
	if (area->details.known && !area->details.resident && !area->details.swapped &&
	    !area->inode)
		return true;
	if (area->details.known && !area->inode) {
		if (!pagemap_walk(pagemap, area->range,
				  (struct pagemap_visitor){count_present, &present,
							   .deadline = deadline}))
			return false;
		selector->zero_bytes = present - MIN(present, area->details.resident);
	}
	return select_from(selector, pagemap);
}

/* A child has none of the file pages that the target has mapped in, so those are as surveyed. */
static struct area_details surveyed_details(const struct pages *pages, const struct area *area)
{
	const struct area *before = maps_find(pages->survey, area->range.start);
	if (!before || before->inode != area->inode)
		return (struct area_details){0};
	if (before->range.start == area->range.start && before->range.end == area->range.end &&
	    before->writable == area->writable)
		return before->details;
	return (struct area_details){.is_device = before->details.is_device};
}

bool pages_add(struct pages *pages, const struct area *area, struct view holder)
{
	struct region *region = LIST_APPEND(&pages->regions);
	if (!region)
		return false;
	*region = (struct region){.area = *area, .first_run = pages->runs.count};
	struct area_details *details = &region->area.details;
	*details = surveyed_details(pages, area);
	struct selector selector = {.pages = pages,
				    .region = region,
				    .selection = choose(&region->area),
				    .reached = area->range.start,
				    .memory = holder.memory};
	switch (selector.selection) {
	case SELECT_NONE:
		region->resident = details->resident;
		return true;
	case SELECT_TOUCHED:
		region->contents = WIRE__MAPPING__CONTENTS__SENT;
		return select_touched(&selector, area, holder.pagemap);
	case SELECT_CHANGED:
		region->contents = WIRE__MAPPING__CONTENTS__CHANGES_SENT;
		region->resident = details->resident - details->anonymous;
		return select_from(&selector, holder.pagemap);
	case SELECT_WHOLE:
		region->contents = WIRE__MAPPING__CONTENTS__SENT;
		/* What is sent does not depend on the walk, which fails if the target ends. */
		if (!select_from(&selector, pages->target.pagemap) && clock_now() > pages->deadline)
			return false;
		return add_run(&selector, (struct range){selector.reached, area->range.end}, false);
	default:
		region->contents = WIRE__MAPPING__CONTENTS__CHANGES_SENT;
		return select_from(&selector, pages->target.pagemap);
	}
}

bool pages_adopt(struct pages *pages, const struct pages *from, const struct region *region)
{
	struct region *adopted = LIST_APPEND(&pages->regions);
	if (!adopted)
		return false;
	*adopted = *region;
	adopted->first_run = pages->runs.count;
	for (size_t i = 0; i < region->run_count; i++) {
		struct run *run = LIST_APPEND(&pages->runs);
		if (!run)
			return false;
		*run = from->runs.items[region->first_run + i];
		pages->bytes += range_size(run->range);
	}
	return true;
}

bool pages_reserve(struct pages *pages, uint64_t bytes)
{
	pages->room = scratch_alloc_pages(bytes);
	pages->room_size = pages->room ? bytes : 0;
	if (bytes >= 2 * COPY_STEP)
		madvise(pages->room, pages->room_size, MADV_HUGEPAGE);
	for (size_t offset = 0; offset < pages->room_size; offset += PAGE_BYTES)
		((volatile uint8_t *)pages->room)[offset] = 0;
	return pages->room != NULL;
}

/* A page that cannot be read, such as one past the end of its file, stays zero. */
static bool copy_run(struct pages *pages, struct run *run)
{
	size_t size = range_size(run->range);
	uint8_t *copy = pages->room;
	if (size <= pages->room_size) {
		pages->room += size;
		pages->room_size -= size;
	} else if (!(copy = scratch_alloc_pages(size))) {
		return false;
	}
	run->copy = copy;
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(pages->target.memory, copy + done, MIN(size - done, COPY_STEP),
				    (off_t)(run->range.start + done));
		if (got == 0 || clock_now() > pages->deadline)
			return false;
		done += got > 0 ? (size_t)got : PAGE_BYTES;
	}
	return true;
}

bool pages_copy(struct pages *pages)
{
	FOR_EACH (run, &pages->runs)
		if (!copy_run(pages, run))
			return false;
	return true;
}
