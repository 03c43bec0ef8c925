/*
 * Finds main_arena and mp_ in the C library's data, and the other arenas on main_arena's ring. An
 * empty bin points to itself, so the data is scanned for such a word. It is main_arena's last bin
 * if the list of arenas from there closes into a ring. mp_, which holds malloc's parameters, is the
 * best match near it.
 */
#include <inttypes.h>
#include <string.h>

#include "heap/glibc/internal.h"

static const struct arena_layout layouts[] = {
	{.top = 96, .fastbin_count = 10}, /* up to 2.42 */
	{.top = 8, .fastbin_count = 0, .mapped_tail = CHUNK_MEMORY},
	{.top = 88, .fastbin_count = 10, .is_old = true},
};

enum {
	MAX_ARENAS = 1 << 16
};

static bool has_last_bin(const struct image *image, target_addr top_field)
{
	target_addr bin = top_field + ARENA_LAST_BIN;
	return image_captured(image, top_field, ARENA_END) &&
	       image_word(image, bin) == bin - CHUNK_MEMORY &&
	       image_word(image, bin + TARGET_WORD) == bin - CHUNK_MEMORY;
}

/* Lists the arenas from this one on, and returns whether the ring closes. */
static bool follow_ring(struct glibc *glibc, target_addr first)
{
	const struct image *image = glibc->image;
	g_array_set_size(glibc->arenas, 0);
	target_addr address = first;
	/* No process has as many threads as its main arena has bytes. */
	uint64_t threads_or_bytes =
		image_word(image, first + glibc->layout.top + ARENA_SYSTEM_MEMORY - TARGET_WORD);
	unsigned system_memory =
		ARENA_SYSTEM_MEMORY -
		(glibc->layout.is_old && threads_or_bytes >= TARGET_PAGE ? TARGET_WORD : 0);
	do {
		target_addr top_field = address + glibc->layout.top;
		if (!has_last_bin(image, top_field) || glibc->arenas->len == MAX_ARENAS)
			return false;
		struct arena arena = {address, image_word(image, top_field),
				      image_word(image, top_field + system_memory),
				      image_word(image, address + ARENA_FLAGS) &
					      ARENA_NONCONTIGUOUS};
		g_array_append_val(glibc->arenas, arena);
		address = image_word(image, top_field + ARENA_NEXT);
	} while (address != first);
	return true;
}

/* Every empty bin looks like the last one, and only the ring tells them apart. */
static bool is_main_arena(struct glibc *glibc, target_addr last_bin)
{
	for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
		glibc->layout = layouts[i];
		if (follow_ring(glibc, last_bin - ARENA_LAST_BIN - layouts[i].top))
			return true;
	}
	return false;
}

static bool find_main_arena(struct glibc *glibc, const GArray *data, target_addr *likely)
{
	FOR_EACH_IN (const struct range, range, data) {
		for (target_addr at = range->start; at < range->end; at += TARGET_WORD) {
			if (load_u64(image_bytes(glibc->image, at)) != at - CHUNK_MEMORY)
				continue;
			if (is_main_arena(glibc, at))
				return true;
			*likely = at;
		}
	}
	return false;
}

static bool starts_main_heap(const struct glibc *glibc, target_addr address)
{
	const struct arena *arena = &g_array_index(glibc->arenas, struct arena, 0);
	if (!arena->system_memory)
		return !address;
	if (!arena->is_scattered)
		return arena->top - address < arena->system_memory;
	return image_captured(glibc->image, address, CHUNK_MIN_SIZE) &&
	       !modules_find(glibc->image->modules, address + TARGET_PAGE);
}

static bool has_cache_settings(const struct malloc_parameters *found)
{
	return found->tcache_bins - 1 < TCACHE_SMALL_BINS && found->tcache_max_bytes < UINT32_MAX &&
	       found->tcache_max_bytes + CHUNK_MIN_SIZE >= found->tcache_bins * CHUNK_ALIGNMENT;
}

static bool read_parameters(const struct glibc *glibc, target_addr address,
			    struct malloc_parameters *found)
{
	if (!image_read(glibc->image, address, found, sizeof(*found)))
		return false;
	if (!has_cache_settings(found)) {
		if (!glibc->layout.is_old)
			return false;
		found->sbrk_base = found->sbrk_base ?: found->tcache_bins;
		found->tcache_bins = found->tcache_max_bytes = 0;
	}
	return (found->mapped_bytes | found->max_mapped_bytes) %
			       (glibc->layout.mapped_tail ?: TARGET_PAGE) ==
		       0 &&
	       (found->mapped_bytes | found->max_mapped_bytes) < TARGET_ADDRESS_END &&
	       starts_main_heap(glibc, found->sbrk_base);
}

static bool are_counters(const struct malloc_parameters *found, size_t first)
{
	struct mapping_counters counters;
	memcpy(&counters, found->counters + first, sizeof(counters));
	/* The limit is 0 only if it was set so. */
	return counters.is_tuned <= 1 && (counters.limit || counters.is_tuned) &&
	       (uint64_t)counters.count * TARGET_PAGE <= found->mapped_bytes + TARGET_PAGE &&
	       !counters.peak == !found->max_mapped_bytes;
}

/*
 * A few zeros and small numbers may pass for parameters, above all while the main heap is empty or
 * scattered. This counts the further signs that real ones show, any of which a setting can hide.
 */
static unsigned count_signs(const struct malloc_parameters *found)
{
	enum {
		DEFAULT_MAPPING_LIMIT = 65536
	};
	return (are_counters(found, 1) || are_counters(found, 2)) +
	       (found->counters[2] == DEFAULT_MAPPING_LIMIT ||
		found->counters[3] == DEFAULT_MAPPING_LIMIT) +
	       (found->tcache_bins == TCACHE_SMALL_BINS) + (found->sbrk_base != 0);
}

/* Both are malloc.c's, so mp_ is near the arena. Of equally good matches the nearest wins. */
static void find_parameters(struct glibc *glibc, target_addr arena)
{
	struct malloc_parameters found;
	unsigned most_signs = 1;
	for (uint64_t distance = 0; distance < TARGET_PAGE; distance += TARGET_WORD) {
		target_addr places[] = {arena - sizeof(found) - distance,
					arena + ARENA_END + distance};
		for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
			if (read_parameters(glibc, places[i], &found) &&
			    count_signs(&found) > most_signs) {
				most_signs = count_signs(&found);
				glibc->parameters = found;
				glibc->has_parameters = true;
			}
		}
	}
}

bool arenas_find(struct glibc *glibc, const struct module *module)
{
	g_autoptr(GArray) data = ranges_create();
	ranges_intersect(module->range, glibc->image->pages, data);
	target_addr likely = 0;
	if (!find_main_arena(glibc, data, &likely)) {
		if (likely && !module->is_program)
			reading_note_damage(glibc->reading, likely, NULL,
					    "its arenas, near %#" PRIx64 ", form no ring", likely);
		return false;
	}
	target_addr arena = g_array_index(glibc->arenas, struct arena, 0).address;
	/* Its pointers to chunks lie in the last word of the objects before those. */
	reading_hide_roots(glibc->reading, 0, range_at(arena, glibc->layout.top + ARENA_END));
	find_parameters(glibc, arena);
	return true;
}
