/*
 * An instance is the bytes of one object or variable, to be read by a layout. Its own fields decide
 * which variant of a union applies and how long an array is. Every read is checked against its
 * size.
 */
#pragma once

#include "types/slots.h"

/* The elements in use: `count` from `first` on, in a ring of `wrap` unless that is 0. */
struct elements {
	uint32_t first, count, wrap;
};

struct instance {
	const struct image *image;
	target_addr address; /* 0 for a variable that is not in memory as a whole */
	const uint8_t *bytes;
	uint64_t size;
	struct elements used; /* if it is an array whose owner has told */
};

static inline bool instance_holds(const struct instance *instance, uint64_t at, uint64_t size)
{
	return at <= instance->size && size <= instance->size - at;
}

/* 0 if it lies outside. */
static inline uint64_t instance_word(const struct instance *instance, uint64_t at)
{
	return instance_holds(instance, at, TARGET_WORD) ? load_u64(instance->bytes + at) : 0;
}

/* A pointer without what programs keep in its high bits. */
static inline target_addr instance_untag(uint64_t pointer)
{
	return pointer % (2 * TARGET_ADDRESS_END);
}

uint64_t instance_number(const struct instance *instance, uint64_t from, struct number number);
bool instance_meets(const struct instance *instance, const struct condition *conditions,
		    unsigned count, uint64_t from);

/*
 * In the functions that follow, `shift` is added to the slots' offsets: it is where the layout
 * begins, plus the distance to an array's element.
 */

/* The slots of the case that applies; NULL if none does. */
const struct slots *instance_choose(const struct instance *instance, const struct slot *choice,
				    uint64_t shift);

/* How many of an array's elements are there and in use. */
uint64_t instance_array_length(const struct instance *instance, const struct slot *array,
			       uint64_t shift);

/* The shift for a virtual base's slots. */
bool instance_virtual_base(const struct instance *instance, const struct slot *base, uint64_t shift,
			   uint64_t *inner_shift);

/* The slot at that offset; NULL if nothing there can hold a pointer. */
const struct slot *instance_locate(const struct instance *instance, struct slots slots,
				   uint64_t shift, uint64_t offset);

/* The same for a whole object of a shape. */
const struct slot *instance_locate_in(const struct instance *instance, const struct shape *shape,
				      const struct layout *layout, uint64_t offset);

/* Whether that element of an object that is an array is in use. */
bool instance_uses_element(const struct instance *instance, const struct shape *shape,
			   uint64_t stride, uint64_t index);

/*
 * Where a Swiss table's control bytes begin. Abseil's come first, and the buckets follow at the
 * shape's offset. hashbrown's shape has no offset: its buckets lie below them, the first on top.
 */
static inline uint64_t instance_table_controls(const struct shape *shape, uint64_t buckets,
					       uint64_t stride)
{
	enum {
		GROUP_WIDTH = 16
	};
	return shape->offset ? 0 : align_up(buckets * stride, GROUP_WIDTH);
}

static inline bool instance_counts_down(const struct shape *shape)
{
	return shape->form == SHAPE_TABLE && !shape->offset;
}

/* Where that element lies. */
static inline uint64_t instance_element(const struct instance *instance, const struct shape *shape,
					uint64_t stride, uint64_t index)
{
	if (instance_counts_down(shape))
		return instance_table_controls(shape, instance->used.count, stride) -
		       (index + 1) * stride;
	return shape->offset + index * stride;
}
