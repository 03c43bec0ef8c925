#include "names/follow.h"

#include "names/claims.h"
#include "names/fit.h"
#include "names/pools/sightings.h"
#include "types/container.h"

static enum claim_evidence evidence_of(const struct node *node, const struct slot *slot)
{
	if (slot->lead && slot->lead->is_hint)
		return BY_HINT;
	return slot->is_loose ? BY_LOOSE_POINTER : node->ceiling;
}

/* For the pointer at `at`, which leads to that address and perhaps into a pool. */
static void sight(const struct node *node, const struct slot *slot, uint64_t at,
		  target_addr address)
{
	sightings_add(node,
		      (struct sighting){address, 0, slot->shape,
					node->instance.address ? node->instance.address + at : 0,
					.evidence = evidence_of(node, slot)});
}

static void claim(struct node *node, const struct slot *slot, object_id id,
		  const struct shape *shape, struct elements used)
{
	if (id == NO_OBJECT || !shape)
		return;
	if (G_UNLIKELY(node->proposed))
		g_array_append_val(node->proposed, ((struct proposal){id, used, shape}));
	else if (id != node->id)
		claims_make(node->local, id, shape, evidence_of(node, slot), used);
}

/* What a container's rule calls back with. */
struct followed {
	struct container container; /* first, so that it leads to the rest */
	struct node *node;
};

static bool own(const struct container *container, struct owned owned)
{
	enum {
		ALIGNING_SLACK = 48 /* what memalign() may leave at the end */
	};
	struct node *node = ((const struct followed *)container)->node;
	object_id id = heap_find_start(node->heap, owned.start);
	if (id != NO_OBJECT && owned.size > heap_size(node->heap, id))
		return false;
	if (owned.start && (id == NO_OBJECT || sightings_may_be_pool(node->local->typing, id))) {
		guint before = node->local->sightings->len;
		sightings_add(node,
			      (struct sighting){owned.start, owned.size, owned.shape,
						.used = owned.used,
						.evidence = evidence_of(node, container->slot)});
		if (id == NO_OBJECT || sightings_is_pool(node->local->typing, id))
			return node->local->sightings->len > before;
	}
	if (id == NO_OBJECT ||
	    (owned.is_whole &&
	     owned.size + ALIGNING_SLACK < heap_requests(node->heap, id).possible.start))
		return false;
	claim(node, container->slot, id, owned.shape, owned.used);
	return true;
}

static void embed(const struct container *container, const struct shape *shape)
{
	const struct layout *layout = layout_of(container->catalog, container->worker, shape);
	follow_slots(((const struct followed *)container)->node, layout->slots, container->at);
}

static void follow_container(struct node *node, const struct slot *slot, uint64_t at)
{
	struct followed followed = {
		{&node->instance, slot, at, node->local->catalog, node->local->worker, own, embed},
		node};
	slot->lead->follow(&followed.container);
}

static void follow_interior(struct node *node, const struct slot *slot, uint64_t at, object_id id)
{
	const struct shape *shape = slot->shape;
	struct typing_worker *local = node->local;
	if (id == node->id || !type_is_record(shape->type) || shape->form > SHAPE_SINGLE ||
	    shape->may_be_sentinel || node->proposed)
		return;
	uint64_t offset =
		instance_untag(instance_word(&node->instance, at)) - heap_address(node->heap, id);
	/* No struct with pointers is that badly aligned, so the low bits are a tag. */
	if (offset == 0 || (offset < TARGET_WORD &&
			    layout_of(local->catalog, local->worker, shape)->pointer_words))
		claims_make(local, id, shape, BY_LOOSE_POINTER, (struct elements){0});
	else if (heap_may_start_at(node->heap, id, offset, shape->type->size))
		claims_make(local, id,
			    shape_as(local->catalog, local->worker, shape, SHAPE_INSIDE, offset),
			    BY_LOOSE_POINTER, (struct elements){0});
	else if (offset + MAX(shape->type->size, 1) <= heap_size(node->heap, id))
		claims_make(local, id,
			    shape_as(local->catalog, local->worker, shape, SHAPE_INSIDE,
				     MIN(offset, SHAPE_FAR_INSIDE)),
			    BY_MEMBER, (struct elements){0});
}

/* Whether the struct at that address meets the conditions that a hint has for it. */
static bool is_as_hinted(const struct node *node, const struct slot *slot, target_addr address)
{
	if (!slot->lead->condition_count)
		return true;
	uint64_t size = slot->shape->type->size;
	struct instance target = {.bytes = image_view(node->heap->image, address, size), size};
	return target.bytes &&
	       instance_meets(&target, slot->lead->conditions, slot->lead->condition_count, 0);
}

/* A pointer to a block that a hint says is full of items. One that is all zeros was never used. */
static void follow_pool(struct node *node, const struct slot *slot, uint64_t at)
{
	target_addr start = instance_word(&node->instance, at);
	object_id block = heap_find(node->heap, start);
	if (block == NO_OBJECT)
		return;
	target_addr end = heap_address(node->heap, block) + heap_size(node->heap, block);
	uint64_t size = slot->shape->type->size;
	for (target_addr item = start + slot->lead->past; item + size <= end;
	     item += slot->lead->stride) {
		const uint8_t *bytes = image_view(node->heap->image, item, size);
		if (bytes && !fit_is_zero(bytes, size) && is_as_hinted(node, slot, item))
			sight(node, slot, at, item);
	}
}

/* A pointer that is tagged, points past a header, or has its type only if the target agrees. */
static void follow_disguised(struct node *node, const struct slot *slot, uint64_t at)
{
	const struct lead *lead = slot->lead;
	target_addr address = instance_word(&node->instance, at) & ~lead->tag_bits;
	object_id id = heap_find(node->heap, address - MAX(lead->past, 0));
	if (lead->past == LEAD_PAST_ANY && id == NO_OBJECT)
		return;
	address = lead->past == LEAD_PAST_ANY ? heap_address(node->heap, id) : address - lead->past;
	if (!is_as_hinted(node, slot, address))
		return;
	if (id != NO_OBJECT && address == heap_address(node->heap, id))
		claim(node, slot, id, slot->shape, (struct elements){0});
	else
		sight(node, slot, at, address);
}

static void follow_pointer(struct node *node, const struct slot *slot, uint64_t at)
{
	const struct lead *lead = slot->lead;
	if (lead && lead->follow)
		return follow_container(node, slot, at);
	if (lead && lead->stride)
		return follow_pool(node, slot, at);
	if (lead && (lead->tag_bits || lead->past > 0 || lead->condition_count))
		return follow_disguised(node, slot, at);
	edge to = node_edge(node, at);
	bool is_anywhere = lead && lead->past == LEAD_PAST_ANY;
	if (!is_anywhere && (to == NO_OBJECT ? node->local->typing->mappings->len
					     : to & OBJECT_INTERIOR || node->is_item))
		sight(node, slot, at, instance_word(&node->instance, at));
	if (to == NO_OBJECT) {
		struct borrowed borrowed = {node->borrowed ? instance_word(&node->instance, at) : 0,
					    slot->shape};
		if (borrowed.address && !shape_is_array(slot->shape))
			g_array_append_val(node->borrowed, borrowed);
	} else if (!(to & OBJECT_INTERIOR) || is_anywhere) {
		claim(node, slot, edge_target(to), slot->shape, (struct elements){0});
	} else {
		follow_interior(node, slot, at, edge_target(to));
	}
}

static void follow_array(struct node *node, const struct slot *array, uint64_t shift)
{
	enum claim_evidence ceiling = node->ceiling;
	if (array->is_flexible && !array->length.size)
		node->ceiling = MIN(ceiling, BY_LOOSE_POINTER);
	uint64_t length = instance_array_length(&node->instance, array, shift);
	for (uint64_t i = 0; i < length; i++)
		follow_slots(node, array->inner, shift + i * array->stride);
	node->ceiling = ceiling;
}

static void follow_nested(struct node *node, const struct slot *slot, uint64_t shift)
{
	if (slot->kind == SLOT_ARRAY) {
		follow_array(node, slot, shift);
	} else if (slot->kind == SLOT_CHOICE) {
		const struct slots *chosen = instance_choose(&node->instance, slot, shift);
		if (chosen)
			follow_slots(node, *chosen, shift);
	} else if (slot->kind == SLOT_VIRTUAL_BASE &&
		   instance_virtual_base(&node->instance, slot, shift, &shift)) {
		follow_slots(node, slot->inner, shift);
	}
}

void follow_slots(struct node *node, struct slots slots, uint64_t shift)
{
	for (size_t index = 0; index < slots.count; index++) {
		const struct slot *slot = &slots.at[index];
		if (G_LIKELY(slot->kind == SLOT_POINTER))
			follow_pointer(node, slot, slot->offset + shift);
		else
			follow_nested(node, slot, shift);
	}
}

void follow_elements(struct node *node, const struct shape *shape, struct range part)
{
	const struct layout *layout = shape->layout;
	uint64_t stride = MAX(layout->size, 1), first_pointer = layout->slots.at[0].offset;
	uint64_t end = pool_tasks_for(MIN(part.end, node->instance.size), stride);
	/* Where nobody says how many are in use, the later ones may be anything. */
	bool is_open = shape->form == SHAPE_ARRAY;
	if (is_open)
		node->ceiling = MIN(node->ceiling, BY_LOOSE_POINTER);
	for (uint64_t i = pool_tasks_for(part.start, stride); i < end; i++) {
		uint64_t ahead =
			instance_element(&node->instance, shape, stride, i + PREFETCH_AHEAD) +
			first_pointer;
		heap_prefetch_find(node->heap, instance_word(&node->instance, ahead));
		if (!instance_uses_element(&node->instance, shape, stride, i))
			continue;
		uint64_t at = instance_element(&node->instance, shape, stride, i);
		if (!is_open || stride == TARGET_WORD || !fit_glance(node, layout, at).bad)
			follow_slots(node, layout->slots, at);
	}
}
