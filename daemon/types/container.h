/*
 * A container as its rule sees it. Some pointers mean nothing without the fields beside them: a
 * vector's buffer has only so many elements in use. The rule's follower reads those fields and says
 * what the container owns. It speaks of addresses alone, and its caller looks them up in the heap.
 */
#pragma once

#include "types/instance.h"

/* An allocation that a container owns. */
struct owned {
	target_addr start;
	uint64_t size;
	bool is_whole; /* `size` is what was asked of the allocator; otherwise it is a lower bound
			*/
	const struct shape *shape;
	struct elements used;
};

struct container {
	const struct instance *instance; /* the object or variable that it lies in */
	const struct slot *slot;         /* of its pointer */
	uint64_t at;                     /* where that is in the instance */
	struct catalog *catalog;
	unsigned worker;
	/* False if the heap has no such allocation. */
	bool (*own)(const struct container *container, struct owned owned);
	/* Says that a value of that shape lies in place of the pointer. */
	void (*embed)(const struct container *container, const struct shape *shape);
};

static inline target_addr container_pointer(const struct container *container)
{
	return instance_word(container->instance, container->at);
}

/* The field of that number in the slot's lead. */
static inline uint64_t container_field(const struct container *container, unsigned field)
{
	return instance_number(container->instance, container->at,
			       container->slot->lead->fields[field]);
}

/* The size of what the pointer is declared to point to. */
static inline uint64_t container_stride(const struct container *container)
{
	return container->slot->shape->type->size;
}

/* The size of so many of those; more than any object has if that overflows. */
static inline uint64_t container_bytes(const struct container *container, uint64_t count)
{
	uint64_t size;
	return __builtin_mul_overflow(count, container_stride(container), &size)
		       ? TARGET_ADDRESS_END
		       : size;
}

/* The pointer leads to a whole allocation of that size. */
static inline void container_own_buffer(const struct container *container, uint64_t size,
					struct elements used)
{
	container->own(container, (struct owned){container_pointer(container), size, true,
						 container->slot->shape, used});
}

/* The pointer, which may be tagged, leads to an object of that shape. */
static inline void container_own_object(const struct container *container,
					const struct shape *shape)
{
	container->own(container, (struct owned){instance_untag(container_pointer(container)),
						 .shape = shape});
}

/* An integer in the target's memory, such as a length in a buffer's header; 0 if it is not there.
 */
static inline uint32_t container_read_u32(const struct container *container, target_addr address)
{
	uint32_t value;
	return image_read(container->instance->image, address, &value, sizeof(value)) ? value : 0;
}

/* The pointer leads to an array after the shape's header, with room for at least `capacity`. */
static inline void container_own_array(const struct container *container, uint64_t capacity,
				       struct elements used)
{
	const struct slot *slot = container->slot;
	target_addr start = instance_untag(container_pointer(container)) - slot->lead->past;
	uint64_t bytes = MIN(container_bytes(container, capacity), TARGET_ADDRESS_END);
	if (container_stride(container))
		container->own(container, (struct owned){start, slot->shape->offset + bytes, false,
							 slot->shape, used});
}

/* The follower of an array whose length is in the lead's first field. */
static inline void container_follow_counted(const struct container *container)
{
	uint64_t count = container_field(container, 0);
	container_own_array(container, count, (struct elements){.count = count});
}

/* The same, with its capacity in the second. */
static inline void container_follow_vector(const struct container *container)
{
	uint64_t count = container_field(container, 0), capacity = container_field(container, 1);
	if (capacity && count <= capacity)
		container_own_array(container, capacity, (struct elements){.count = count});
}
