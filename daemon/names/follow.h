/* Makes the claims that a subject's pointers give rise to. */
#pragma once

#include "names/spread.h"

/* `shift` is as in subject.h. */
void follow_slots(struct subject *subject, struct slots slots, uint64_t shift);

/* For an object that is an array: the elements in use that begin within that part of the array. */
void follow_elements(struct subject *subject, const struct shape *shape, struct range part);

/* For containers' rules. The rank is as high as the subject and the slot allow. */
void follow_claim(struct subject *subject, const struct slot *slot, object_id id,
		  const struct shape *shape, struct extent extent);

/* The lead's field of that number. */
static inline uint64_t follow_field(const struct subject *subject, const struct slot *slot,
				    uint64_t at, unsigned field)
{
	return subject_number(subject, at, slot->lead->fields[field]);
}

/* The object that starts there, if it is what an allocator gives for `size` bytes; or NO_OBJECT. */
object_id follow_buffer(const struct subject *subject, target_addr start, uint64_t size);

/* A type_follower for an array with a length in the lead's first field. */
void follow_counted(struct subject *subject, const struct slot *slot, uint64_t at);
