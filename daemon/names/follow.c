#include "names/follow.h"

#include "names/claims.h"
#include "names/fit.h"

enum {
	AHEAD = 16
};

void follow_claim(struct subject *subject, const struct slot *slot, object_id id,
		  const struct shape *shape, struct extent extent)
{
	enum rank rank = slot->is_loose ? RANK_LOOSE : subject->ceiling;
	if (slot->lead && slot->lead->is_hint)
		rank = RANK_HINT;
	if (id != NO_OBJECT && id != subject->id)
		claims_make(subject->lane, id, shape, rank, extent);
}

object_id follow_buffer(const struct subject *subject, target_addr start, uint64_t size)
{
	enum {
		ALIGNING_SLACK = 48 /* what memalign() may leave at the end */
	};
	object_id id = heap_find_start(subject->heap, start);
	if (id == NO_OBJECT)
		return id;
	/* A chunk that realloc() has moved or shrunk may keep whole pages. */
	struct range requests =
		fit_requests_at_most(subject->heap, id, heap_size(subject->heap, id));
	return size < requests.end && size + ALIGNING_SLACK >= requests.start ? id : NO_OBJECT;
}

void follow_counted(struct subject *subject, const struct slot *slot, uint64_t at)
{
	edge to = subject_edge(subject, at);
	uint64_t count = follow_field(subject, slot, at, 0), stride = slot->shape->type->size;
	if (to != NO_OBJECT && !(to & OBJECT_INTERIOR) && stride &&
	    count <= heap_size(subject->heap, to) / stride)
		follow_claim(subject, slot, to, slot->shape, (struct extent){.count = count});
}

static void follow_interior(struct subject *subject, const struct slot *slot, uint64_t at,
			    object_id id)
{
	const struct shape *shape = slot->shape;
	struct spread_lane *lane = subject->lane;
	if (id == subject->id || !type_is_record(shape->type) || shape->form > SHAPE_SINGLE ||
	    shape->may_be_sentinel)
		return;
	uint64_t offset =
		subject_untag(subject_word(subject, at)) - heap_address(subject->heap, id);
	/* No struct with pointers is that badly aligned, so the low bits are a tag. */
	if (offset == 0 ||
	    (offset < TARGET_WORD && layout_of(lane->catalog, lane->worker, shape)->pointer_words))
		claims_make(lane, id, shape, RANK_LOOSE, (struct extent){0});
	else if (offset + MAX(shape->type->size, 1) <= heap_size(subject->heap, id))
		claims_make(lane, id,
			    shape_as(lane->catalog, lane->worker, shape, SHAPE_INSIDE,
				     MIN(offset, SHAPE_FAR_INSIDE)),
			    RANK_INSIDE, (struct extent){0});
}

/* A pointer that a hint says is tagged, or points past a header. */
static void follow_disguised(struct subject *subject, const struct slot *slot, uint64_t at)
{
	const struct lead *lead = slot->lead;
	target_addr address = subject_word(subject, at) & ~lead->tag_bits;
	object_id id = lead->past == LEAD_PAST_ANY
			       ? heap_find(subject->heap, address)
			       : heap_find_start(subject->heap, address - lead->past);
	follow_claim(subject, slot, id, slot->shape, (struct extent){0});
}

static void follow_pointer(struct subject *subject, const struct slot *slot, uint64_t at)
{
	const struct lead *lead = slot->lead;
	if (lead && lead->follow)
		return lead->follow(subject, slot, at);
	if (lead && (lead->tag_bits || lead->past > 0))
		return follow_disguised(subject, slot, at);
	edge to = subject_edge(subject, at);
	if (to == NO_OBJECT) {
		struct borrowed borrowed = {subject->borrowed ? subject_word(subject, at) : 0,
					    slot->shape};
		if (borrowed.address && !shape_is_array(slot->shape))
			g_array_append_val(subject->borrowed, borrowed);
	} else if (!(to & OBJECT_INTERIOR) || (lead && lead->past == LEAD_PAST_ANY)) {
		follow_claim(subject, slot, edge_target(to), slot->shape, (struct extent){0});
	} else {
		follow_interior(subject, slot, at, edge_target(to));
	}
}

static void follow_array(struct subject *subject, const struct slot *array, uint64_t shift)
{
	enum rank ceiling = subject->ceiling;
	if (array->is_flexible && !array->length.size)
		subject->ceiling = MIN(ceiling, RANK_LOOSE);
	uint64_t length = subject_array_length(subject, array, shift);
	for (uint64_t i = 0; i < length; i++)
		follow_slots(subject, array->inner, shift + i * array->stride);
	subject->ceiling = ceiling;
}

static void follow_nested(struct subject *subject, const struct slot *slot, uint64_t shift)
{
	if (slot->kind == SLOT_ARRAY) {
		follow_array(subject, slot, shift);
	} else if (slot->kind == SLOT_CHOICE) {
		const struct slots *chosen = subject_choose(subject, slot, shift);
		if (chosen)
			follow_slots(subject, *chosen, shift);
	} else if (slot->kind == SLOT_VIRTUAL_BASE &&
		   subject_virtual_base(subject, slot, shift, &shift)) {
		follow_slots(subject, slot->inner, shift);
	}
}

void follow_slots(struct subject *subject, struct slots slots, uint64_t shift)
{
	for (size_t index = 0; index < slots.count; index++) {
		const struct slot *slot = &slots.at[index];
		if (G_LIKELY(slot->kind == SLOT_POINTER))
			follow_pointer(subject, slot, slot->offset + shift);
		else
			follow_nested(subject, slot, shift);
	}
}

void follow_elements(struct subject *subject, const struct shape *shape, struct range part)
{
	const struct layout *layout = shape->layout;
	uint64_t stride = MAX(layout->size, 1), first_pointer = layout->slots.at[0].offset;
	uint64_t end = pool_tasks_for(MIN(part.end, subject->size), stride);
	/* Where nobody says how many are in use, the later ones may be anything. */
	bool is_open = shape->form == SHAPE_ARRAY;
	if (is_open)
		subject->ceiling = MIN(subject->ceiling, RANK_LOOSE);
	for (uint64_t i = pool_tasks_for(part.start, stride); i < end; i++) {
		uint64_t ahead = subject_element(subject, shape, stride, i + AHEAD) + first_pointer;
		heap_prefetch_find(subject->heap, subject_word(subject, ahead));
		if (!subject_uses_element(subject, shape, stride, i))
			continue;
		uint64_t at = subject_element(subject, shape, stride, i);
		if (!is_open || stride == TARGET_WORD || !fit_glance(subject, layout, at).bad)
			follow_slots(subject, layout->slots, at);
	}
}
