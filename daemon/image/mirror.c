#include "image/mirror.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "base/big_array.h"
#include "base/spill.h"

/*
 * Faults pages in on a thread of its own. Fresh pages cost more than copying into them does, and
 * while a first image arrives the other processors have nothing to do.
 */

struct prefault {
	GThread *thread;
	GArray *pieces;
	atomic_bool stopping;
};

static void *fault_in(void *data)
{
	struct prefault *prefault = data;
	for (guint i = prefault->pieces->len; i-- > 0;) {
		struct iovec piece = g_array_index(prefault->pieces, struct iovec, i);
		for (size_t end = piece.iov_len; end; end -= HUGE_PAGE)
			/* Before Linux 5.14 this fails, and the writer faults them in. */
			if (prefault->stopping || madvise((char *)piece.iov_base + end - HUGE_PAGE,
							  HUGE_PAGE, MADV_POPULATE_WRITE) != 0)
				return NULL;
	}
	return NULL;
}

/*
 * Takes an array of struct iovec, each a whole number of huge pages. It works from the last page
 * backwards, so that it meets a writer who starts at the first only once.
 */
static struct prefault *prefault_start(GArray *pieces)
{
	struct prefault *prefault = g_new0(struct prefault, 1);
	prefault->pieces = pieces;
	if (pieces->len)
		prefault->thread = g_thread_try_new("prefault", fault_in, prefault, NULL);
	return prefault;
}

/* Stops it wherever it is. The pages may be unmapped after this. */
static void prefault_stop(struct prefault *prefault)
{
	prefault->stopping = true;
	if (prefault->thread)
		g_thread_join(prefault->thread);
	g_array_unref(prefault->pieces);
	g_free(prefault);
}

#define WINDOW (UINT64_C(1) << MIRROR_WINDOW_SHIFT)

/* Neighbouring windows, which are one mapping of ours. */
struct span {
	struct range range;
	uint8_t *bytes;
	struct spill_file *file; /* NULL if it is memory */
};

static void unmap_span(void *data)
{
	const struct span *span = data;
	if (span->file)
		spill_file_destroy(span->file);
	else if (span->bytes)
		munmap(span->bytes, range_size(span->range));
}

void mirror_init(struct mirror *mirror)
{
	mirror->windows = g_new0(uint8_t *, TARGET_ADDRESS_END / WINDOW);
	mirror->spans = ARRAY_WITH_CLEAR(struct span, unmap_span);
	mirror->written = ranges_create();
}

void mirror_release(struct mirror *mirror)
{
	g_clear_pointer(&mirror->prefault, prefault_stop);
	g_array_unref(mirror->spans);
	g_array_unref(mirror->written);
	g_free(mirror->windows);
}

static bool map_span(const struct mirror *mirror, struct span *span, GError **error)
{
	size_t size = range_size(span->range);
	if (mirror->is_spilled) {
		span->file = spill_file_create(size, SPILL_SPARSE, error);
		span->bytes = span->file ? spill_file_bytes(span->file) : NULL;
		return span->file;
	}
	span->bytes = big_array_map(size);
	if (!span->bytes)
		return error_set(
			error, ERROR_SKIPPED,
			"heapcensus cannot reserve %zu MiB more of addresses for the image; raise "
			"its ulimit -v, or the limit that vm.overcommit_memory=2 sets",
			size >> 20);
	/* Or a thousand stacks with a page each would take a huge page each. */
	madvise(span->bytes, size, MADV_NOHUGEPAGE);
	/* A core file of ours should not hold the target's secrets. */
	madvise(span->bytes, size, MADV_DONTDUMP);
	return true;
}

static void set_windows(struct mirror *mirror, struct range range, uint8_t *bytes)
{
	for (target_addr at = range.start; at < range.end; at += WINDOW)
		mirror->windows[at / WINDOW] = bytes ? bytes + (at - range.start) : NULL;
}

static void zero_pages(const struct span *span, struct range pages)
{
	uint64_t offset = pages.start - span->range.start;
	if (span->file)
		spill_file_zero(span->file, offset, range_size(pages));
	else
		madvise(span->bytes + offset, range_size(pages), MADV_DONTNEED);
}

/* Copies pages from a span that is closing, and frees each part at once, to need no more room. */
static bool move_pages(struct mirror *mirror, const struct span *from, const GArray *pages,
		       GError **error)
{
	g_autoptr(GArray) parts = ranges_cut(pages, HUGE_PAGE);
	FOR_EACH_IN (const struct range, part, parts) {
		if (!mirror->windows[part->start / WINDOW])
			continue;
		uint8_t *bytes = from->bytes + (part->start - from->range.start);
		if (!mirror_write(mirror, *part, bytes, error))
			return false;
		zero_pages(from, *part);
	}
	return true;
}

/* Takes over the old spans that are wanted just as they are, and maps the other wanted ones. */
static bool open_spans(struct mirror *mirror, const GArray *wanted, GArray *old_spans,
		       const GArray *written, GError **error)
{
	FOR_EACH_IN (const struct range, range, wanted) {
		struct span span = {.range = *range};
		struct span *old = ranges_find_element(old_spans, range->start);
		if (old && old->range.start == range->start && old->range.end == range->end) {
			span.bytes = g_steal_pointer(&old->bytes);
			span.file = g_steal_pointer(&old->file);
			ranges_intersect(*range, written, mirror->written);
		} else if (!map_span(mirror, &span, error)) {
			return false;
		}
		g_array_append_val(mirror->spans, span);
		set_windows(mirror, span.range, span.bytes);
	}
	return true;
}

static bool is_among(struct range range, const GArray *ranges)
{
	size_t match = ranges_search(ranges, range.start);
	return match < ranges->len && ranges_at(ranges, match).start == range.start &&
	       ranges_at(ranges, match).end == range.end;
}

static bool replace_spans(struct mirror *mirror, const GArray *wanted, const GArray *kept,
			  GError **error)
{
	g_autoptr(GArray) old_spans = mirror->spans;
	g_autoptr(GArray) written = mirror->written;
	mirror->spans = ARRAY_WITH_CLEAR(struct span, unmap_span);
	mirror->written = ranges_create();
	ranges_normalise(written);
	FOR_EACH_IN (struct span, old, old_spans) {
		set_windows(mirror, old->range, NULL);
		/* Before the new ones are mapped, for the sake of ulimit -v. */
		if (!is_among(old->range, wanted) && !ranges_common_size(kept, old->range)) {
			unmap_span(old);
			*old = (struct span){.range = old->range};
		}
	}
	if (!open_spans(mirror, wanted, old_spans, written, error))
		return false;
	FOR_EACH_IN (const struct span, old, old_spans) {
		if (!old->bytes)
			continue;
		g_autoptr(GArray) pages = ranges_create();
		ranges_intersect(old->range, kept, pages);
		if (!move_pages(mirror, old, pages, error))
			return false;
	}
	return true;
}

bool mirror_cover(struct mirror *mirror, const GArray *ranges, const GArray *kept, GError **error)
{
	g_clear_pointer(&mirror->prefault, prefault_stop);
	g_autoptr(GArray) wanted = ranges_create();
	/* With a page more, so that a wide load at an object's end stays in our memory. */
	FOR_EACH_IN (const struct range, range, ranges) {
		target_addr end =
			MIN(align_up(range->end + TARGET_PAGE, WINDOW), TARGET_ADDRESS_END);
		ranges_add(wanted, (struct range){align_down(range->start, WINDOW), end});
	}
	ranges_normalise(wanted);
	return replace_spans(mirror, wanted, kept, error);
}

/* Asks for huge pages where whole ones fit, and returns that part. */
static struct iovec make_huge(struct mirror *mirror, struct range range)
{
	target_addr start = align_up(range.start, HUGE_PAGE),
		    end = align_down(range.end, HUGE_PAGE);
	if (start >= end)
		return (struct iovec){0};
	madvise(mirror_at(mirror, start), end - start, MADV_HUGEPAGE);
	return (struct iovec){mirror_at(mirror, start), end - start};
}

void mirror_expect(struct mirror *mirror, const GArray *ranges)
{
	if (mirror->is_spilled)
		return;
	g_autoptr(GArray) fresh = ranges_create();
	ranges_normalise(mirror->written);
	for (guint i = 0; i < ranges->len; i++)
		ranges_subtract(ranges_at(ranges, i), mirror->written, fresh);
	GArray *pieces = ARRAY_OF(struct iovec);
	for (guint i = 0; i < fresh->len; i++) {
		struct iovec piece = make_huge(mirror, ranges_at(fresh, i));
		if (piece.iov_len) {
			g_array_append_val(pieces, piece);
			ranges_add(mirror->written, ranges_at(fresh, i));
		}
	}
	mirror->prefault = prefault_start(pieces);
}

uint8_t *mirror_place(struct mirror *mirror, struct range pages)
{
	ranges_add(mirror->written, pages);
	uint8_t *bytes = mirror_at(mirror, pages.start);
	if (range_size(pages) >= HUGE_PAGE / 2 && !mirror->is_spilled) {
		/* Each huge page that they fill at least half of. */
		make_huge(mirror, (struct range){pages.start - MIN(pages.start, HUGE_PAGE / 2),
						 pages.end + HUGE_PAGE / 2});
		/* Or read() faults them in under the pipe's lock, on which the stub spins. */
		madvise(bytes, range_size(pages), MADV_POPULATE_WRITE);
	}
	return bytes;
}

bool mirror_write(struct mirror *mirror, struct range pages, const uint8_t *bytes, GError **error)
{
	uint8_t *place = mirror_place(mirror, pages);
	const struct span *span = ranges_find_element(mirror->spans, pages.start);
	if (span->file)
		return spill_file_write(span->file, pages.start - span->range.start, bytes,
					range_size(pages), error);
	memcpy(place, bytes, range_size(pages));
	return true;
}

/* Frees each part once it is written, so that this needs no more room. */
static bool spill_span(struct span *span, const GArray *written, GError **error)
{
	struct spill_file *file = spill_file_create(range_size(span->range), SPILL_SPARSE, error);
	g_autoptr(GArray) pages = ranges_create();
	ranges_intersect(span->range, written, pages);
	g_autoptr(GArray) parts = ranges_cut(pages, HUGE_PAGE);
	bool is_moved = file;
	for (guint i = 0; is_moved && i < parts->len; i++) {
		struct range part = ranges_at(parts, i);
		uint64_t offset = part.start - span->range.start;
		is_moved = spill_file_write(file, offset, span->bytes + offset, range_size(part),
					    error);
		zero_pages(span, part);
	}
	if (is_moved && spill_file_move(file, span->bytes, error))
		span->file = file;
	else if (file)
		spill_file_destroy(file);
	return span->file;
}

bool mirror_spill(struct mirror *mirror, GError **error)
{
	g_clear_pointer(&mirror->prefault, prefault_stop);
	ranges_normalise(mirror->written);
	FOR_EACH_IN (struct span, span, mirror->spans)
		if (!span->file && !spill_span(span, mirror->written, error))
			return false;
	return mirror->is_spilled = true;
}

void mirror_keep_only(struct mirror *mirror, const GArray *pages)
{
	g_clear_pointer(&mirror->prefault, prefault_stop);
	g_autoptr(GArray) stale = ranges_create();
	ranges_normalise(mirror->written);
	for (guint i = 0; i < mirror->written->len; i++)
		ranges_subtract(ranges_at(mirror->written, i), pages, stale);
	FOR_EACH_IN (const struct range, range, stale)
		zero_pages(ranges_find_element(mirror->spans, range->start), *range);
	g_array_set_size(mirror->written, 0);
	g_array_append_vals(mirror->written, pages->data, pages->len);
}

void mirror_give_back(struct mirror *mirror, uint64_t size)
{
	g_autoptr(GArray) kept = ranges_create();
	ranges_normalise(mirror->written);
	FOR_EACH_IN (const struct range, range, mirror->written) {
		target_addr cut = size ? MIN(align_up(range->start + size, HUGE_PAGE), range->end)
				       : range->start;
		size -= MIN(size, cut - range->start);
		ranges_add(kept, (struct range){cut, range->end});
	}
	mirror_keep_only(mirror, kept);
}
