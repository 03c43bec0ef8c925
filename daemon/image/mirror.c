#include "image/mirror.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "base/big_array.h"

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

void mirror_init(struct mirror *mirror)
{
	mirror->windows = g_new0(uint8_t *, TARGET_ADDRESS_END / WINDOW);
	mirror->spans = ranges_create();
	mirror->written = ranges_create();
}

static void close_span(struct mirror *mirror, struct range span)
{
	munmap(mirror_at(mirror, span.start), range_size(span));
	for (target_addr at = span.start; at < span.end; at += WINDOW)
		mirror->windows[at / WINDOW] = NULL;
}

void mirror_release(struct mirror *mirror)
{
	g_clear_pointer(&mirror->prefault, prefault_stop);
	for (guint i = 0; i < mirror->spans->len; i++)
		close_span(mirror, ranges_at(mirror->spans, i));
	g_array_unref(mirror->spans);
	g_array_unref(mirror->written);
	g_free(mirror->windows);
}

static bool open_span(struct mirror *mirror, struct range span, GError **error)
{
	uint8_t *bytes = big_array_map(range_size(span));
	if (!bytes)
		return error_set(
			error, ERROR_SKIPPED,
			"heapcensus cannot reserve %" G_GUINT64_FORMAT
			" MiB more of addresses for the image; raise its ulimit -v, or the "
			"limit that vm.overcommit_memory=2 sets",
			range_size(span) >> 20);
	/* Or a thousand stacks with a page each would take a huge page each. */
	madvise(bytes, range_size(span), MADV_NOHUGEPAGE);
	/* A core file of ours should not hold the target's secrets. */
	madvise(bytes, range_size(span), MADV_DONTDUMP);
	for (target_addr at = span.start; at < span.end; at += WINDOW)
		mirror->windows[at / WINDOW] = bytes + (at - span.start);
	g_array_append_val(mirror->spans, span);
	return true;
}

static void close_all_but(struct mirror *mirror, const GArray *wanted)
{
	g_autoptr(GArray) before = mirror->spans;
	g_autoptr(GArray) written = mirror->written;
	mirror->spans = ranges_create();
	mirror->written = ranges_create();
	ranges_normalise(written);
	ranges_normalise(before);
	for (guint i = 0; i < before->len; i++) {
		struct range span = ranges_at(before, i);
		size_t match = ranges_search(wanted, span.start);
		if (match < wanted->len && ranges_at(wanted, match).start == span.start &&
		    ranges_at(wanted, match).end == span.end) {
			g_array_append_val(mirror->spans, span);
			ranges_intersect(span, written, mirror->written);
		} else {
			close_span(mirror, span);
		}
	}
}

bool mirror_cover(struct mirror *mirror, const GArray *ranges, GError **error)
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
	close_all_but(mirror, wanted);
	for (guint i = 0; i < wanted->len; i++) {
		struct range span = ranges_at(wanted, i);
		if (!mirror->windows[span.start / WINDOW] && !open_span(mirror, span, error))
			return false;
	}
	return true;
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
	if (range_size(pages) >= HUGE_PAGE / 2) {
		/* Each huge page that they fill at least half of. */
		make_huge(mirror, (struct range){pages.start - MIN(pages.start, HUGE_PAGE / 2),
						 pages.end + HUGE_PAGE / 2});
		/* Or read() faults them in under the pipe's lock, on which the stub spins. */
		madvise(bytes, range_size(pages), MADV_POPULATE_WRITE);
	}
	return bytes;
}

void mirror_keep_only(struct mirror *mirror, const GArray *pages)
{
	g_clear_pointer(&mirror->prefault, prefault_stop);
	g_autoptr(GArray) stale = ranges_create();
	ranges_normalise(mirror->written);
	for (guint i = 0; i < mirror->written->len; i++)
		ranges_subtract(ranges_at(mirror->written, i), pages, stale);
	FOR_EACH_IN (const struct range, range, stale)
		madvise(mirror_at(mirror, range->start), range_size(*range), MADV_DONTNEED);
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
