#include "names/pools/cutting.h"

#include "heap/cut.h"
#include "names/pools/sightings.h"

struct cutting {
	struct pools *pools;
	uint32_t *states;
};

struct cutting *cutting_create(const struct typing *typing, struct pools *pools)
{
	struct cutting *cutting = g_new(struct cutting, 1);
	*cutting = (struct cutting){
		pools, g_memdup2(typing->states, typing->graph->heap->count * sizeof(uint32_t))};
	return cutting;
}

void cutting_destroy(struct cutting *cutting)
{
	pools_destroy(cutting->pools);
	g_free(cutting->states);
	g_free(cutting);
}

/* The piece that has the block's header keeps its fields. `whole` is NULL for any other. */
static uint32_t state_of_rest(struct catalog *catalog, const char *block, const struct shape *whole)
{
	struct shape rest = {SHAPE_SINGLE, .key = catalog_text(catalog, "rest of %s", block),
			     .is_rest = true};
	bool has_header = whole && !shape_is_array(whole);
	rest.type = has_header ? whole->type : type_name_only(catalog, "rest of a pool");
	rest.path = has_header ? whole->path : NULL;
	const struct shape *shape = shape_intern(catalog, rest);
	if (!shape)
		return 0;
	layout_prepare(catalog, shape);
	return state_make(shape->id, STATUS_SETTLED, BY_POINTER, 0);
}

/* A slab has no owner: whatever holds one of its items would pass for that. */
static const char *name_block(const struct typing *typing, const struct names *names,
			      const struct keys *keys, object_id id)
{
	if (id == NO_OBJECT)
		return "a mapping";
	return sightings_is_slab(typing, id) ? "a GLib slab"
					     : keys_text(keys, names_of(names, id)->key);
}

static void name_rests(const struct cutting *cutting, struct typing *typing,
		       const struct names *names, const struct keys *keys)
{
	uint32_t plain = 0;
	const struct heap_piece *piece = (const struct heap_piece *)cutting->pools->pieces->data;
	for (guint i = 0; i < cutting->pools->claims->len; i++, piece++) {
		struct claim *claim = &g_array_index(cutting->pools->claims, struct claim, i);
		plain = piece->begins_pool ? 0 : plain;
		if (claim->state)
			continue;
		const char *block = name_block(typing, names, keys, claim->id);
		if (piece->begins_pool)
			claim->state = state_of_rest(
				typing->catalog, block,
				typing_typed_shape(typing, cutting->states[claim->id]));
		else
			claim->state = plain = plain ?: state_of_rest(typing->catalog, block, NULL);
	}
}

void cutting_apply(struct cutting *cutting, struct typing *typing, struct heap *heap,
		   const struct names *names, const struct keys *keys)
{
	name_rests(cutting, typing, names, keys);
	g_autofree uint32_t *used = g_memdup2(typing->used, heap->count * sizeof(uint32_t));
	heap_cut(heap, cutting->pools->pieces);
	typing_resize(typing);

	const struct heap_piece *piece = (const struct heap_piece *)cutting->pools->pieces->data;
	const struct heap_piece *end = piece + cutting->pools->pieces->len;
	const struct claim *claim = (const struct claim *)cutting->pools->claims->data;
	for (object_id id = 0, old = 0; id < heap->count; id++) {
		if (piece < end && piece->range.start == heap_address(heap, id)) {
			old += piece++->begins_pool && claim->id != NO_OBJECT;
			typing->states[id] = claim->state;
			typing->used[id] = claim++->used;
		} else {
			typing->states[id] = cutting->states[old];
			typing->used[id] = used[old++];
		}
	}
}
