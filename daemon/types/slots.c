#include "types/slots.h"

enum {
	MASKED_BYTES = LAYOUT_WORDS * TARGET_WORD
};

static uint16_t words_of(uint64_t offset, uint64_t size)
{
	uint16_t words = 0;
	for (uint64_t at = align_up(offset, TARGET_WORD); at < MASKED_BYTES && at < offset + size;
	     at += TARGET_WORD)
		words |= 1u << at / TARGET_WORD;
	return words;
}

static void add_slots(struct layout *layout, struct slots slots, uint64_t shift);

static void add_slot(struct layout *layout, const struct slot *slot, uint64_t shift)
{
	uint64_t offset = slot->offset + shift;
	switch (slot->kind) {
	case SLOT_POINTER:
		layout->typed_words |= words_of(offset, slot->size);
		G_GNUC_FALLTHROUGH;
	case SLOT_OPAQUE:
		layout->pointer_words |= words_of(offset, slot->size);
		break;
	case SLOT_ARRAY:
		layout->is_variable |= slot->length.size > 0;
		for (uint64_t at = 0; at < slot->size && offset + at < MASKED_BYTES;
		     at += slot->stride)
			add_slots(layout, slot->inner, shift + at);
		break;
	case SLOT_CHOICE:
		layout->is_variable = true;
		for (unsigned i = 0; i < slot->case_count; i++)
			add_slots(layout, slot->cases[i].slots, shift);
		break;
	case SLOT_VIRTUAL_BASE:
		layout->is_variable = true;
		layout->pointer_words |= words_of(offset, MASKED_BYTES);
		break;
	default:
		break;
	}
}

static void add_slots(struct layout *layout, struct slots slots, uint64_t shift)
{
	for (uint32_t i = 0; i < slots.total; i++)
		add_slot(layout, &slots.at[i], shift);
}

static bool leads_to(const struct slot *slot, const struct type *type)
{
	if (slot->kind != SLOT_POINTER)
		return false;
	const struct type *target = slot->shape->type;
	return type_same(target->kind == TYPE_POINTER ? target->target : target, type);
}

static bool is_plain_pointer(const struct slot *slot)
{
	const struct lead *lead = slot->lead;
	return slot->kind == SLOT_POINTER && !slot->is_loose && words_of(slot->offset, 1) &&
	       !(lead && (lead->follow || lead->is_hint)) &&
	       (slot->shape->form != SHAPE_SPAN || slot->shape->type->kind == TYPE_SCALAR);
}

void slots_summarise(struct layout *layout, const struct type *type)
{
	add_slots(layout, layout->slots, 0);
	uint64_t links = 0;
	bool is_plain = true;
	for (size_t i = 0; i < layout->slots.count; i++) {
		const struct slot *slot = &layout->slots.at[i];
		if (is_plain_pointer(slot))
			layout->target_of_word[slot->offset / TARGET_WORD] = slot->shape->id;
		else
			is_plain = false;
		links += leads_to(slot, type);
	}
	layout->links_itself = links > 0;
	layout->is_link = links > 0 && links * TARGET_WORD == layout->size;
	layout->is_simple = is_plain && layout->size && !layout->is_link && !layout->is_polymorphic;
}
