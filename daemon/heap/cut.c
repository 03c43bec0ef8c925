#include "heap/cut.h"

#include "heap/store.h"

/* It returns false, so that the piece's own words are scanned too. */
static bool imply_pointers(const struct reading *reading, object_id id, struct pointer_sink *sink)
{
	const struct heap *heap = reading->heap;
	const struct range *pool = ranges_find_element(reading->state, heap_address(heap, id));
	if (heap_address(heap, id) != pool->start)
		sink->add(sink, 0, pool->start);
	else
		for (id++; id < heap->count && heap_address(heap, id) < pool->end; id++)
			sink->add(sink, 0, heap_address(heap, id));
	return false;
}

static const struct heap_reader pool_reader = {
	.name = "pools in mappings",
	.pointers = imply_pointers,
	.destroy = (GDestroyNotify)g_array_unref,
};

bool heap_can_be_cut(const struct heap *heap)
{
	FOR_EACH_READING (reading, heap)
		if (reading->reader->adopt || reading->reader->key || reading->reader->pointers)
			return false;
	return true;
}

static void append(struct heap *heap, struct range range, uint8_t flags)
{
	((uint64_t *)heap->objects.packed)[heap->count] =
		objects_pack(range.start, range_size(range));
	heap->flags[heap->count++] = flags;
	if (range_size(range) >= OBJECT_IS_LARGE)
		g_array_append_val(heap->store->large, range);
}

static GArray *list_pools(const GArray *pieces)
{
	GArray *pools = ranges_create();
	FOR_EACH_IN (const struct heap_piece, piece, pieces) {
		if (piece->begins_pool)
			g_array_append_val(pools, piece->range);
		g_array_index(pools, struct range, pools->len - 1).end = piece->range.end;
	}
	return pools;
}

void heap_cut(struct heap *heap, const GArray *pieces)
{
	struct heap_store *store = heap->store;
	size_t count = heap->count, most = count + pieces->len;
	g_autofree uint64_t *packed = g_memdup2(heap->objects.packed, count * sizeof(uint64_t));
	g_autofree uint8_t *flags = g_memdup2(heap->flags, count);
	g_autoptr(GArray) large = g_array_copy(store->large);
	const struct objects whole = {packed, large};

	g_array_set_size(store->large, 0);
	heap->objects.packed = big_array_reserve(&store->packed, most * sizeof(uint64_t));
	heap->flags = big_array_reserve(&store->flags, most);
	heap->count = 0;
	const struct heap_piece *piece = (const struct heap_piece *)pieces->data;
	const struct heap_piece *end = piece + pieces->len;
	for (object_id id = 0; id < count || piece < end;) {
		target_addr next = id < count ? objects_address(&whole, id) : TARGET_ADDRESS_END;
		if (piece < end && piece->range.start <= next) {
			id += piece->range.start == next;
			append(heap, piece->range, piece->flags | POOL_ROW);
			piece++;
		} else {
			append(heap, range_at(next, objects_size(&whole, id)), flags[id]);
			id++;
		}
	}
	object_index_build(&heap->index, store->pool, &heap->objects, heap->count);

	GArray *pools = list_pools(pieces);
	bool has_mapped = false;
	FOR_EACH_IN (const struct range, pool, pools)
		has_mapped |= !ranges_have(heap->claimed, pool->start);
	ranges_normalise(g_array_append_vals(heap->claimed, pools->data, pools->len));
	heap->readings[POOL_ROW] = (struct reading){heap->image,
						    store->pool,
						    NULL,
						    heap,
						    &pool_reader,
						    POOL_ROW,
						    .is_found = has_mapped,
						    .state = pools};
}
