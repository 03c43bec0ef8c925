#include "names/pools/items.h"

#include <string.h>

#include "names/fit.h"
#include "names/follow.h"
#include "names/propagate.h"
#include "types/members.h"
#include "types/vtables.h"

struct discovery {
	struct typing *typing;
	GArray *items;
	GHashTable *seen;
};

struct node items_node(struct typing *typing, const struct sighting *item)
{
	const struct heap *heap = typing->graph->heap;
	return (struct node){
		.instance = {heap->image, item->address, image_bytes(heap->image, item->address),
			     item->size, item->used},
		.local = typing->per_worker,
		.heap = heap,
		.id = NO_OBJECT,
		.words = EDGE_WORDS_OTHER,
		.ceiling = item->evidence > BY_LOOSE_POINTER ? BY_POINTER : BY_LOOSE_POINTER,
		.is_item = true};
}

/* Whether that is new. Two that differ have the same hash once in 2^64 times. */
static bool note(struct discovery *discovery, target_addr address, const struct sighting *sighting)
{
	const uint64_t parts[] = {address, sighting->shape->id, sighting->evidence, sighting->size};
	uint64_t hash = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		hash = (hash ^ parts[i]) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 29;
	}
	return g_hash_table_add(discovery->seen, (void *)hash);
}

static uint64_t room_at(const struct typing *typing, const struct sighting *item)
{
	const struct heap *heap = typing->graph->heap;
	if (item->block != NO_OBJECT)
		return heap_address(heap, item->block) + heap_size(heap, item->block) -
		       item->address;
	return ranges_at(typing->mappings, ranges_search(typing->mappings, item->address)).end -
	       item->address;
}

/* With its NUL; 0 if no text is there. */
static uint64_t text_size(const uint8_t *bytes, uint64_t room)
{
	enum {
		LONGEST_TEXT = 1 << 16
	};
	const uint8_t *end = memchr(bytes, 0, MIN(room, LONGEST_TEXT));
	for (const uint8_t *at = bytes; end && at < end; at++)
		if (g_ascii_iscntrl(*at) && !g_ascii_isspace(*at))
			return 0;
	return end && end > bytes ? end + 1 - bytes : 0;
}

static const void *ask_defined(struct catalog *catalog, const void *about,
			       uint64_t detail G_GNUC_UNUSED)
{
	struct shape shape = *(const struct shape *)about;
	shape.type = type_complete(catalog, shape.type);
	return shape_intern(catalog, shape);
}

/* Gives a struct its real class and its size. False if it cannot be one. */
static bool identify(struct typing *typing, struct sighting *item)
{
	struct catalog *catalog = typing->catalog;
	if (item->shape->type->is_declaration)
		item->shape = catalog_ask(catalog, 0, ask_defined, item->shape, 0) ?: item->shape;
	const struct layout *layout = layout_of(catalog, 0, item->shape);
	if (layout->is_polymorphic || !layout->is_defined) {
		const struct shape *class = vtables_class(
			catalog, 0, image_word(catalog->image, item->address), item->shape->path);
		if (!class)
			return false;
		/* A struct may begin with a member that has a vtable. */
		if (class->type->size >= layout->size || !class->type->size) {
			item->shape = class;
			item->evidence = BY_VTABLE;
			layout = layout_of(catalog, 0, class);
		}
	}
	item->size = MAX(layout->size, TARGET_WORD);
	item->is_open = layout->is_flexible || !layout->is_defined;
	/* A list's link is a member of something else. */
	return !layout->is_link;
}

/* A claim on a block's start has been judged already, and followed if it held. */
static bool was_judged(const struct typing *typing, const struct sighting *item)
{
	if (item->block == NO_OBJECT ||
	    item->address != heap_address(typing->graph->heap, item->block))
		return false;
	uint32_t state = typing->states[item->block];
	const struct shape *whole = typing->catalog->shapes[state_shape(state)];
	/* An object's pointers into itself are no edges, so as an array it may show no items. */
	if (whole && whole->form == SHAPE_ARRAY && item->shape->layout->links_itself &&
	    type_same(whole->type, item->shape->type))
		return false;
	return state_status(state) == STATUS_SETTLED && whole && whole->type->kind != TYPE_SCALAR &&
	       !whole->offset;
}

/*
 * Often only a pool's first block has the whole header, though all are linked by its type. The
 * others have items in place of its last fields, and those must not be followed as such.
 */
static void shorten_header(struct typing *typing, struct sighting *header)
{
	if (!typing->known_pools || header->block == NO_OBJECT || header->size > POOL_MIN_SIZE ||
	    header->address != heap_address(typing->graph->heap, header->block))
		return;
	const struct sighting *first =
		g_hash_table_lookup(typing->known_pools, GUINT_TO_POINTER(header->block));
	uint64_t offset = first ? first->address - header->address : 0;
	if (offset && offset < header->size &&
	    !type_contains(typing->catalog, header->shape->type, first->shape->type, offset))
		header->size = offset;
}

static void examine(struct discovery *discovery, struct sighting item)
{
	struct typing *typing = discovery->typing;
	/* The last node of a list points back to the place of the pointer to the first. */
	if (item.shape->may_be_sentinel && item.slot)
		note(discovery, item.slot, &item);
	if (!sightings_has_room(typing, &item) || !note(discovery, item.address, &item))
		return;
	uint64_t room = room_at(typing, &item);
	if (!image_captured(typing->catalog->image, item.address, room))
		return;
	if (!item.size && shape_is_array(item.shape))
		item.size = text_size(image_bytes(typing->catalog->image, item.address), room);
	else if (!item.size && !identify(typing, &item))
		return;
	if (!item.size || item.size > room)
		return;
	shorten_header(typing, &item);
	struct node node = items_node(typing, &item);
	const struct layout *layout = layout_of(typing->catalog, 0, item.shape);
	if (!shape_is_array(item.shape) && !fit_is_plausible(fit_glance(&node, layout, 0)))
		return;
	g_array_append_val(discovery->items, item);
	if (!layout->slots.count || was_judged(typing, &item))
		return;
	if (shape_is_array(item.shape))
		follow_elements(&node, item.shape, range_at(0, item.size));
	else
		follow_slots(&node, layout->slots, 0);
}

/* Returns whether there were any. Following one adds to the first worker's, so those come last. */
static bool examine_all(struct discovery *discovery)
{
	bool had_any = false;
	for (unsigned worker = discovery->typing->catalog->workers; worker--;) {
		GArray *sightings = discovery->typing->per_worker[worker].sightings;
		had_any |= sightings->len > 0;
		while (sightings->len) {
			struct sighting last =
				g_array_index(sightings, struct sighting, sightings->len - 1);
			g_array_set_size(sightings, sightings->len - 1);
			examine(discovery, last);
		}
	}
	return had_any;
}

GArray *items_discover(struct typing *typing)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	struct discovery discovery = {typing, ARRAY_OF(struct sighting), seen};
	while (examine_all(&discovery))
		propagate_claims(typing);
	typing->finds_pools = false;
	return discovery.items;
}
