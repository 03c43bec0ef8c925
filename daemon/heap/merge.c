/*
 * Merges the ascending runs that readers found into the one table of objects. It is a k-way merge
 * with a binary heap, which takes whole pieces of a run at a time. The pieces are planned on one
 * thread and then copied on all workers.
 */
#include <string.h>

#include "heap/damage.h"
#include "heap/store.h"

enum {
	OBJECTS_PER_TASK = 1 << 17
};

/* Objects that stay neighbours in the table. */
struct piece {
	const uint64_t *from;
	size_t count;
	object_id to;
	uint8_t flags;
};

struct merging {
	struct heap *heap;
	GArray *pieces;
	GArray *tasks; /* each one's first piece, and then the end */
	bool overlaps;
};

/* Returns how many objects they have. */
static size_t list_runs(const struct heap_store *store, GArray *runs)
{
	size_t total = 0;
	for (unsigned worker = 0; worker < pool_workers(store->pool); worker++) {
		const struct heap_worker *local = &store->per_worker[worker];
		FOR_EACH_IN (const struct object_run, run, local->runs) {
			struct piece piece = {run->from, run->count, 0, run->flags};
			g_array_append_val(runs, piece);
			total += run->count;
		}
	}
	return total;
}

/* The runs form a binary heap, by their first object. */
static void sift_down(struct piece *runs, size_t count, size_t at)
{
	struct piece moved = runs[at];
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && *runs[child + 1].from < *runs[child].from;
		if (*moved.from <= *runs[child].from)
			break;
		runs[at] = runs[child];
	}
	runs[at] = moved;
}

/* How many objects of the lowest run come before those of all others. */
static size_t count_leading(const struct piece *runs, size_t count)
{
	uint64_t next = UINT64_MAX;
	for (size_t i = 1; i < MIN(count, 3); i++)
		next = MIN(next, *runs[i].from);
	return objects_search(&(struct objects){runs[0].from, NULL}, 1,
			      MIN(runs[0].count, OBJECTS_PER_TASK), next >> OBJECT_SIZE_BITS);
}

static void cut_into_pieces(struct merging *merging, GArray *list)
{
	struct piece *runs = (struct piece *)list->data;
	size_t count = list->len, task_end = 0;
	for (size_t i = count / 2; i-- > 0;)
		sift_down(runs, count, i);
	for (object_id to = 0; count;) {
		if (to >= task_end) {
			g_array_append_val(merging->tasks, merging->pieces->len);
			task_end = (size_t)to + OBJECTS_PER_TASK;
		}
		struct piece piece = {runs[0].from, count_leading(runs, count), to, runs[0].flags};
		g_array_append_val(merging->pieces, piece);
		to += piece.count;
		runs[0].from += piece.count;
		runs[0].count -= piece.count;
		if (!runs[0].count)
			runs[0] = runs[--count];
		sift_down(runs, count, 0);
	}
	g_array_append_val(merging->tasks, merging->pieces->len);
}

/* Within a run nothing overlaps, so only the joints need a look. */
static bool overlaps_previous(const struct heap *heap, const struct piece *piece)
{
	struct objects before = {piece[-1].from, heap->objects.large};
	object_id last = piece[-1].count - 1;
	return objects_address(&before, last) + objects_size(&before, last) > *piece->from >>
	       OBJECT_SIZE_BITS;
}

static void copy_pieces(void *context, unsigned worker G_GNUC_UNUSED, size_t task)
{
	struct merging *merging = context;
	struct heap *heap = merging->heap;
	const guint *bounds = &g_array_index(merging->tasks, guint, task);
	for (guint i = bounds[0]; i < bounds[1]; i++) {
		const struct piece *piece = &g_array_index(merging->pieces, struct piece, i);
		memcpy((uint64_t *)heap->store->packed.data + piece->to, piece->from,
		       piece->count * sizeof(uint64_t));
		memset(heap->flags + piece->to, piece->flags, piece->count);
		if (i > 0 && overlaps_previous(heap, piece))
			__atomic_store_n(&merging->overlaps, true, __ATOMIC_RELAXED);
	}
}

static int compare_large(const void *a, const void *b)
{
	const struct range *left = a, *right = b;
	return ranges_compare(a, b) ?: ORDER(left->end, right->end);
}

/* Returns whether any overlap. */
static bool gather_large(struct heap_store *store)
{
	GArray *large = g_array_set_size(store->large, 0);
	for (unsigned i = 0; i < pool_workers(store->pool); i++)
		g_array_append_vals(large, store->per_worker[i].large->data,
				    store->per_worker[i].large->len);
	g_array_sort(large, compare_large);
	for (guint i = 1; i < large->len; i++)
		if (ranges_at(large, i - 1).end > ranges_at(large, i).start)
			return true;
	return false;
}

static void drop_overlapping(struct heap *heap, struct notes *notes)
{
	uint64_t *packed = heap->store->packed.data;
	struct range *large = (struct range *)heap->store->large->data;
	object_id kept = 0;
	guint large_seen = 0, large_kept = 0;
	target_addr end = 0, first_dropped = 0;
	for (object_id id = 0; id < heap->count; id++) {
		uint64_t size = packed[id] & OBJECT_IS_LARGE;
		struct range range = size == OBJECT_IS_LARGE
					     ? large[large_seen++]
					     : range_at(heap_address(heap, id), size);
		if (range.start < end) {
			first_dropped = first_dropped ?: range.start;
			continue;
		}
		end = range.end;
		if (size == OBJECT_IS_LARGE)
			large[large_kept++] = range;
		heap->flags[kept] = heap->flags[id];
		packed[kept++] = packed[id];
	}
	damage_note_overlap(heap, notes, heap->count - kept, first_dropped);
	heap->count = kept;
	g_array_set_size(heap->store->large, large_kept);
}

bool merge_objects(struct heap *heap, struct notes *notes, GError **error)
{
	struct heap_store *store = heap->store;
	g_autoptr(GArray) runs = ARRAY_OF(struct piece);
	size_t count = list_runs(store, runs);
	if (count > MAX_OBJECTS)
		return error_set(error, ERROR_FAILED,
				 "the heap has %zu objects, and heapcensus can count %u at most",
				 count, MAX_OBJECTS);
	heap->count = count;
	heap->objects = (struct objects){
		big_array_reserve(&store->packed, count * sizeof(uint64_t)), store->large};
	heap->flags = big_array_reserve(&store->flags, count);

	g_autoptr(GArray) pieces = ARRAY_OF(struct piece);
	g_autoptr(GArray) tasks = ARRAY_OF(guint);
	struct merging merging = {heap, pieces, tasks, gather_large(store)};
	cut_into_pieces(&merging, runs);
	pool_run(store->pool, tasks->len - 1, copy_pieces, &merging);
	if (merging.overlaps)
		drop_overlapping(heap, notes);
	return true;
}
