#include "contents/typical.h"

#include "base/key_cache.h"

/* The selected objects that are alike. */
struct share {
	uint64_t bytes;
	uint64_t position; /* of its next object, among all bytes */
	object_id first;
};

struct pick {
	uint64_t position;
	object_id id;
};

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = *(struct share *const *)left, *b = *(struct share *const *)right;
	return ORDER(b->bytes, a->bytes) ?: ORDER(a->first, b->first);
}

static int compare_picks(const void *left, const void *right)
{
	return ORDER(((const struct pick *)left)->position, ((const struct pick *)right)->position);
}

struct shares {
	const struct pattern_map *map;
	struct key_cache places; /* an index into `all`, plus 1 */
	GPtrArray *all;
};

/* Untyped objects of one size and path may be of several kinds, which their pointers tell apart. */
static struct share *share_of(struct shares *shares, object_id id)
{
	uint32_t tuple[] = {shares->map->of_object[id],
			    shares->map->forest->graph->edges.words[id]};
	uint32_t *place = key_cache_find(&shares->places, tuple, G_N_ELEMENTS(tuple));
	if (!*place) {
		g_ptr_array_add(shares->all,
				g_memdup2(&(struct share){.first = id}, sizeof(struct share)));
		*place = shares->all->len;
	}
	return shares->all->pdata[*place - 1];
}

/* Gives each share its starting position, and returns the bytes of all. */
static uint64_t line_up(struct shares *shares, const uint8_t *selected)
{
	const struct heap *heap = shares->map->forest->graph->heap;
	for (object_id id = 0; id < heap->count; id++)
		if (selected[id])
			share_of(shares, id)->bytes += MAX(heap_size(heap, id), 1);
	g_autoptr(GPtrArray) order = g_ptr_array_new();
	g_ptr_array_extend(order, shares->all, NULL, NULL);
	g_ptr_array_sort(order, compare_shares);
	uint64_t total = 0;
	FOR_EACH_POINTER (struct share, share, order) {
		share->position = total;
		total += share->bytes;
	}
	return total;
}

/* How many of the marks lie before the position. They are in the middles of `count` equal parts. */
static uint64_t marks_before(uint64_t position, uint64_t total, unsigned count)
{
	return ((unsigned __int128)2 * position * count + total) / (2 * MAX(total, 1));
}

GArray *typical_pick(struct analysis *analysis, const uint8_t *selected, unsigned count)
{
	g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(g_free);
	struct shares shares = {analysis_patterns(analysis), .all = all};
	uint64_t total = line_up(&shares, selected);
	g_autoptr(GArray) picks = ARRAY_OF(struct pick);
	g_autoptr(GArray) spares = ARRAY_OF(object_id);
	for (object_id id = 0; id < analysis->heap->count; id++) {
		if (!selected[id])
			continue;
		struct share *share = share_of(&shares, id);
		struct pick pick = {share->position, id};
		share->position += MAX(heap_size(analysis->heap, id), 1);
		if (marks_before(share->position, total, count) >
		    marks_before(pick.position, total, count))
			g_array_append_val(picks, pick);
		else if (spares->len < count)
			g_array_append_val(spares, id);
	}
	key_cache_release(&shares.places);
	g_array_sort(picks, compare_picks);
	GArray *ids = ARRAY_OF(object_id);
	FOR_EACH_IN (const struct pick, pick, picks)
		g_array_append_val(ids, pick->id);
	/* One large object may have covered several marks. */
	return g_array_append_vals(ids, spares->data, MIN(spares->len, count - ids->len));
}
