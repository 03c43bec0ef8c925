#include "census/budget.h"

#include <inttypes.h>

#include "base/big_array.h"
#include "base/room.h"
#include "base/spill.h"

enum {
	/* With less, the pages that are read ahead push each other out. */
	LEAST_CACHE = 24 << 20,
	/* Arrays grow by doubling, and a file has all of its space from the start. */
	DISK_PER_BYTE = 2,
};

static uint64_t arrays_in_memory(void)
{
	return big_array_is_spilling() ? 0 : big_array_total();
}

uint64_t budget_plan_image(struct image *image)
{
	budget_end_stage();
	uint64_t held = image_held_size(image);
	bool is_spilled = image->mirror.is_spilled;
	/* The rest is for finding the objects, whose number then tells what more is needed. */
	image->max_memory = (big_array_measure_room() + (is_spilled ? 0 : held)) / 4 * 3 + 1;
	uint64_t on_disk = spill_room_left() + (is_spilled ? held : 0);
	/* A stream of pages through so small a cache would hold the target at its limit. */
	if (room_lacks_cache((is_spilled ? 0 : held) + arrays_in_memory()))
		on_disk = MIN(on_disk, room_for_cache() / 2);
	return MAX(image->max_memory, on_disk);
}

void budget_explain_skip(struct source *source, const struct image *image, GError **error)
{
	struct source_status status;
	g_autoptr(GError) cause = NULL;
	if (!error || !error_is(*error, ERROR_SKIPPED) || !source_process(source)->is_live ||
	    !source_get_status(source, &status, NULL) || status.rss <= image->max_memory ||
	    status.rss <= spill_room_left() || spill_make_room(status.rss, &cause))
		return;
	g_autoptr(GError) refusal = g_steal_pointer(error);
	error_set(error, ERROR_SKIPPED, "%s. Besides, heapcensus %s", refusal->message,
		  cause->message);
}

static bool fits_in_memory(const struct image *image, struct budget_need need)
{
	return need.bytes + (image->mirror.is_spilled ? LEAST_CACHE : 0) <=
	       big_array_measure_room();
}

static bool fail_to_spill(struct budget_need need, GError **error)
{
	g_prefix_error(error,
		       "analysing %" PRIu64 " objects takes %" PRIu64
		       " MiB more, and heapcensus has room for %" PRIu64 " MiB; ",
		       need.objects, need.bytes >> 20, big_array_measure_room() >> 20);
	return false;
}

bool budget_make_room(struct image *image, struct budget_need need, GError **error)
{
	if (!big_array_is_spilling()) {
		if (fits_in_memory(image, need))
			return true;
		if (!image_spill(image, error))
			return fail_to_spill(need, error);
		if (fits_in_memory(image, need))
			return true;
	}
	if (!image_spill(image, error) ||
	    !spill_make_room(need.bytes * DISK_PER_BYTE + arrays_in_memory(), error))
		return fail_to_spill(need, error);
	bool stays_cached = spill_stays_cached(need.bytes);
	if (!big_array_is_spilling() || !stays_cached)
		big_array_spill_all();
	uint64_t room = big_array_measure_room();
	return stays_cached || need.scattered <= room ||
	       error_set(error, ERROR_SKIPPED,
			 "analysing %" PRIu64 " objects takes %" PRIu64
			 " MiB even with spill files, and heapcensus has room for %" PRIu64
			 " MiB; give it more memory, or run it on another machine with --via",
			 need.objects, need.scattered >> 20, room >> 20);
}

void budget_end_stage(void)
{
	if (big_array_is_spilling() && !spill_stays_cached(0))
		big_array_spill_all();
}
