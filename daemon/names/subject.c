#include "names/subject.h"

#include <string.h>

uint64_t subject_number(const struct subject *subject, uint64_t from, struct number number)
{
	uint64_t at = from + number.offset, value = 0;
	if (subject_holds(subject, at, TARGET_WORD))
		value = load_u64(subject->bytes + at);
	else if (subject_holds(subject, at, number.size))
		memcpy(&value, subject->bytes + at, number.size);
	return value >> number.shift & number.mask;
}

static bool applies(const struct subject *subject, const struct slot_case *option, uint64_t from)
{
	for (unsigned i = 0; i < option->condition_count; i++) {
		const struct condition *condition = &option->conditions[i];
		if ((subject_number(subject, from, condition->field) == condition->value) ==
		    condition->is_negated)
			return false;
	}
	return true;
}

const struct slots *subject_choose(const struct subject *subject, const struct slot *choice,
				   uint64_t shift)
{
	for (unsigned i = 0; i < choice->case_count; i++)
		if (applies(subject, &choice->cases[i], choice->offset + shift))
			return &choice->cases[i].slots;
	return NULL;
}

uint64_t subject_array_length(const struct subject *subject, const struct slot *array,
			      uint64_t shift)
{
	uint64_t at = array->offset + shift;
	uint64_t there =
		at < subject->size ? MIN(subject->size - at, array->size) / array->stride : 0;
	return array->length.size ? MIN(there, subject_number(subject, at, array->length)) : there;
}

bool subject_virtual_base(const struct subject *subject, const struct slot *base, uint64_t shift,
			  uint64_t *inner_shift)
{
	uint64_t at = base->offset + shift, distance;
	target_addr vtable = subject_word(subject, at);
	if (!image_read(subject->heap->image, vtable - base->stride, &distance, sizeof(distance)))
		return false;
	*inner_shift = at + distance;
	return *inner_shift < subject->size;
}

static const struct slot *locate_in_slot(const struct subject *subject, const struct slot *slot,
					 uint64_t shift, uint64_t offset)
{
	if (slot->kind == SLOT_VIRTUAL_BASE)
		return subject_virtual_base(subject, slot, shift, &shift)
			       ? subject_locate(subject, slot->inner, shift, offset)
			       : NULL;
	uint64_t within = offset - (slot->offset + shift);
	if (within >= slot->size || slot->kind == SLOT_CODE)
		return NULL;
	if (slot->kind == SLOT_CHOICE) {
		const struct slots *chosen = subject_choose(subject, slot, shift);
		return chosen ? subject_locate(subject, *chosen, shift, offset) : NULL;
	}
	if (slot->kind != SLOT_ARRAY)
		return slot;
	uint64_t index = within / slot->stride;
	return index < subject_array_length(subject, slot, shift)
		       ? subject_locate(subject, slot->inner, shift + index * slot->stride, offset)
		       : NULL;
}

const struct slot *subject_locate(const struct subject *subject, struct slots slots, uint64_t shift,
				  uint64_t offset)
{
	const struct slot *data = NULL;
	for (uint32_t i = 0; i < slots.total; i++) {
		const struct slot *found = locate_in_slot(subject, &slots.at[i], shift, offset);
		if (found && found->kind != SLOT_DATA)
			return found;
		data = data ?: found;
	}
	return data;
}

bool subject_uses_element(const struct subject *subject, const struct shape *shape, uint64_t stride,
			  uint64_t index)
{
	enum {
		CONTROL_IS_VACANT = 0x80
	};
	struct extent extent = subject->extent;
	if (shape->form == SHAPE_TABLE) {
		uint64_t control = subject_table_controls(extent.count, stride) + index;
		return index < extent.count && control < subject->size &&
		       !(subject->bytes[control] & CONTROL_IS_VACANT);
	}
	if (shape->form != SHAPE_SPAN)
		return subject_holds(subject, shape->offset + index * stride, stride);
	if (extent.wrap && index >= extent.wrap)
		return false;
	return (index < extent.first ? index + extent.wrap : index) - extent.first < extent.count;
}

const struct slot *subject_locate_in(const struct subject *subject, const struct shape *shape,
				     const struct layout *layout, uint64_t offset)
{
	uint64_t stride = layout->size;
	if (!shape_is_array(shape))
		return subject_locate(subject, layout->slots, shape->offset, offset);
	if (!stride)
		return NULL;
	uint64_t index =
		shape->form == SHAPE_TABLE
			? (subject_table_controls(subject->extent.count, stride) - 1 - offset) /
				  stride
			: (offset - shape->offset) / stride;
	if (index > subject->size || !subject_uses_element(subject, shape, stride, index))
		return NULL;
	return subject_locate(subject, layout->slots,
			      subject_element(subject, shape, stride, index), offset);
}
