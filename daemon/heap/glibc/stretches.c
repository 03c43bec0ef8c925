/*
 * Shares a large region among the workers. Only the chunk before tells where one starts, so the
 * cuts are guesses. They are proved if each stretch's chunks end exactly where the next begins.
 */
#include "heap/glibc/internal.h"

enum {
	STRETCH_BYTES = 4 << 20,
	SEARCH_BYTES = 16 << 10, /* there is no cut in the middle of a larger object */
};

struct stretch {
	struct region *region;
	struct range range;
	uint64_t withheld_seen;
};

struct sharing {
	struct glibc *glibc;
	GArray *stretches;
	bool is_wrong;
};

static target_addr find_cut(const struct glibc *glibc, const struct region *region,
			    target_addr from)
{
	target_addr cut = 0;
	for (target_addr at = from; !cut && at < from + SEARCH_BYTES; at += CHUNK_ALIGNMENT)
		cut = chunks_guess_object(glibc, region, at);
	return cut;
}

static void add_stretches(struct sharing *sharing, struct region *region)
{
	struct stretch rest = {region, region->range, 0};
	for (target_addr at = rest.range.start + STRETCH_BYTES; at + STRETCH_BYTES < rest.range.end;
	     at = MAX(at, rest.range.start) + STRETCH_BYTES) {
		struct stretch first = {
			region, {rest.range.start, find_cut(sharing->glibc, region, at)}, 0};
		if (first.range.end) {
			g_array_append_val(sharing->stretches, first);
			rest.range.start = first.range.end;
		}
	}
	if (rest.range.start != region->range.start)
		g_array_append_val(sharing->stretches, rest);
}

static void walk_stretch(void *context, unsigned worker, size_t task)
{
	struct sharing *sharing = context;
	struct stretch *stretch = &g_array_index(sharing->stretches, struct stretch, task);
	if (!__atomic_load_n(&sharing->is_wrong, __ATOMIC_RELAXED) &&
	    !chunks_walk_stretch(sharing->glibc, worker, stretch->region, stretch->range,
				 &stretch->withheld_seen))
		__atomic_store_n(&sharing->is_wrong, true, __ATOMIC_RELAXED);
}

void stretches_walk(struct glibc *glibc)
{
	g_autoptr(GArray) stretches = ARRAY_OF(struct stretch);
	struct sharing sharing = {glibc, stretches, false};
	for (guint i = 0; i < glibc->regions->len && pool_workers(glibc->reading->pool) > 1; i++)
		add_stretches(&sharing, &g_array_index(glibc->regions, struct region, i));
	reading_try(glibc->reading, stretches->len, walk_stretch, &sharing, &sharing.is_wrong);
	if (sharing.is_wrong)
		return;
	FOR_EACH_IN (const struct stretch, stretch, stretches) {
		stretch->region->is_walked = true;
		stretch->region->withheld_seen += stretch->withheld_seen;
		reading_claim(glibc->reading, 0, stretch->range);
	}
}
