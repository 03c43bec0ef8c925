#include "names/pools/sightings.h"

#include "heap/cut.h"

enum {
	MAPPINGS_MIN_RESIDENT = 256 << 10,
	SLAB_MIN_ITEMS = 16,
};

void sightings_start(struct typing *typing)
{
	const struct graph *graph = typing->graph;
	const struct image *image = graph->heap->image;
	typing->finds_pools = heap_can_be_cut(graph->heap);
	typing->has_slices = gslice_may_be_used(image);
	g_array_set_size(typing->mappings, 0);
	if (!typing->finds_pools || !typing->catalog->modules->len)
		return;
	uint64_t resident = 0;
	FOR_EACH_IN (const struct root_area, area, graph->roots.areas) {
		const struct mapping *mapping = image_find_mapping(image, area->range.start);
		if (area->kind == ROOT_UNCLAIMED && mapping && mapping_is_anonymous(mapping)) {
			g_array_append_val(typing->mappings, area->range);
			resident += image_resident_size(image, area->range);
		}
	}
	/* Every process has a little, and looking out for pointers into it slows propagation. */
	if (resident < MAPPINGS_MIN_RESIDENT)
		g_array_set_size(typing->mappings, 0);
	g_array_sort(typing->mappings, ranges_compare);
}

bool sightings_has_room(const struct typing *typing, const struct sighting *sighting)
{
	if (sighting->block == NO_OBJECT)
		return true;
	const struct shape *whole = typing_typed_shape(
		typing, __atomic_load_n(&typing->states[sighting->block], __ATOMIC_RELAXED));
	if (!whole || whole->type->kind == TYPE_SCALAR)
		return true;
	/* A container has said what its buffer holds. */
	if (whole->form == SHAPE_SPAN || whole->form == SHAPE_TABLE)
		return false;
	/* Only pointers that are left over lead into a table of pointers to structs. */
	if (shape_is_array(whole) && whole->type->kind == TYPE_POINTER && whole->type->target &&
	    whole->type->target->kind == TYPE_STRUCT && sighting->evidence < BY_HINT)
		return false;
	/* A struct that fills the block has members, unless it is large enough to be a slab. */
	uint64_t size = heap_size(typing->graph->heap, sighting->block);
	return size >= 2 * whole->type->size ||
	       size >= SLAB_MIN_ITEMS * (sighting->size ?: sighting->shape->type->size);
}

void sightings_add(const struct node *from, struct sighting sighting)
{
	struct typing *typing = from->local->typing;
	if (!typing->finds_pools || from->proposed || !sighting.shape ||
	    sighting.address % TARGET_WORD)
		return;
	/* Many pointers lead into a text. Only an item's own is likely to be an item. */
	if (!sighting.size && shape_is_array(sighting.shape) &&
	    !(from->is_item && sighting.shape->type->size == 1))
		return;
	const struct heap *heap = from->heap;
	uint64_t size = sighting.size ?: MAX(sighting.shape->type->size, 1);
	sighting.block = heap_find(heap, sighting.address);
	if (sighting.block == NO_OBJECT) {
		if (!ranges_hold(typing->mappings, sighting.address, size))
			return;
	} else {
		uint64_t room = heap_size(heap, sighting.block);
		/* A container's buffer may fill most of a block that was added to a pool for it. */
		bool is_too_large = room / 2 < size &&
				    !(sighting.size && sightings_is_pool(typing, sighting.block));
		if (!sightings_may_be_pool(typing, sighting.block) || is_too_large ||
		    sighting.address + size > heap_address(heap, sighting.block) + room ||
		    !typing->graph->reached[sighting.block] ||
		    !sightings_has_room(typing, &sighting))
			return;
	}
	if (from->id == NO_OBJECT || typing->graph->reached[from->id])
		g_array_append_val(from->local->sightings, sighting);
}

void sightings_add_recognised(struct typing_worker *local, object_id block, struct range item,
			      const struct shape *shape)
{
	struct node node = node_of(local->typing->graph, block);
	node.local = local;
	sightings_add(&node, (struct sighting){item.start, range_size(item), shape,
					       .evidence = BY_RUNTIME});
}
