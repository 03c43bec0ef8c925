#include "types/instance.h"

#include <string.h>

uint64_t instance_number(const struct instance *instance, uint64_t from, struct number number)
{
	uint64_t at = from + number.offset, value = 0;
	if (instance_holds(instance, at, TARGET_WORD))
		value = load_u64(instance->bytes + at);
	else if (instance_holds(instance, at, number.size))
		memcpy(&value, instance->bytes + at, number.size);
	return value >> number.shift & number.mask;
}

bool instance_meets(const struct instance *instance, const struct condition *conditions,
		    unsigned count, uint64_t from)
{
	for (unsigned i = 0; i < count; i++) {
		const struct condition *condition = &conditions[i];
		if ((instance_number(instance, from, condition->field) == condition->value) ==
		    condition->is_negated)
			return false;
	}
	return true;
}

const struct slots *instance_choose(const struct instance *instance, const struct slot *choice,
				    uint64_t shift)
{
	for (unsigned i = 0; i < choice->case_count; i++)
		if (instance_meets(instance, choice->cases[i].conditions,
				   choice->cases[i].condition_count, choice->offset + shift))
			return &choice->cases[i].slots;
	return NULL;
}

uint64_t instance_array_length(const struct instance *instance, const struct slot *array,
			       uint64_t shift)
{
	uint64_t at = array->offset + shift;
	uint64_t there =
		at < instance->size ? MIN(instance->size - at, array->size) / array->stride : 0;
	return array->length.size ? MIN(there, instance_number(instance, at, array->length))
				  : there;
}

bool instance_virtual_base(const struct instance *instance, const struct slot *base, uint64_t shift,
			   uint64_t *inner_shift)
{
	uint64_t at = base->offset + shift, distance;
	target_addr vtable = instance_word(instance, at);
	if (!image_read(instance->image, vtable - base->stride, &distance, sizeof(distance)))
		return false;
	*inner_shift = at + distance;
	return *inner_shift < instance->size;
}

static const struct slot *locate_in_slot(const struct instance *instance, const struct slot *slot,
					 uint64_t shift, uint64_t offset)
{
	if (slot->kind == SLOT_VIRTUAL_BASE)
		return instance_virtual_base(instance, slot, shift, &shift)
			       ? instance_locate(instance, slot->inner, shift, offset)
			       : NULL;
	uint64_t within = offset - (slot->offset + shift);
	if (within >= slot->size || slot->kind == SLOT_CODE)
		return NULL;
	if (slot->kind == SLOT_CHOICE) {
		const struct slots *chosen = instance_choose(instance, slot, shift);
		return chosen ? instance_locate(instance, *chosen, shift, offset) : NULL;
	}
	if (slot->kind != SLOT_ARRAY)
		return slot;
	uint64_t index = within / slot->stride;
	return index < instance_array_length(instance, slot, shift)
		       ? instance_locate(instance, slot->inner, shift + index * slot->stride,
					 offset)
		       : NULL;
}

const struct slot *instance_locate(const struct instance *instance, struct slots slots,
				   uint64_t shift, uint64_t offset)
{
	const struct slot *data = NULL;
	for (uint32_t i = 0; i < slots.total; i++) {
		const struct slot *found = locate_in_slot(instance, &slots.at[i], shift, offset);
		if (found && found->kind != SLOT_DATA)
			return found;
		data = data ?: found;
	}
	return data;
}

bool instance_uses_element(const struct instance *instance, const struct shape *shape,
			   uint64_t stride, uint64_t index)
{
	enum {
		CONTROL_IS_VACANT = 0x80
	};
	struct elements used = instance->used;
	if (shape->form == SHAPE_TABLE) {
		uint64_t control = instance_table_controls(shape, used.count, stride) + index;
		return index < used.count && control < instance->size &&
		       !(instance->bytes[control] & CONTROL_IS_VACANT);
	}
	if (shape->form != SHAPE_SPAN)
		return instance_holds(instance, shape->offset + index * stride, stride);
	if (used.wrap && index >= used.wrap)
		return false;
	return (index < used.first ? index + used.wrap : index) - used.first < used.count;
}

const struct slot *instance_locate_in(const struct instance *instance, const struct shape *shape,
				      const struct layout *layout, uint64_t offset)
{
	uint64_t stride = layout->size;
	if (!shape_is_array(shape))
		return instance_locate(instance, layout->slots, shape->offset, offset);
	if (!stride)
		return NULL;
	uint64_t index = instance_counts_down(shape)
				 ? (instance_table_controls(shape, instance->used.count, stride) -
				    1 - offset) /
					   stride
				 : (offset - shape->offset) / stride;
	if (index > instance->size || !instance_uses_element(instance, shape, stride, index))
		return NULL;
	return instance_locate(instance, layout->slots,
			       instance_element(instance, shape, stride, index), offset);
}
