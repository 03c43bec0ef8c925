/*
 * A layout is a type flattened to its slots: the places that can hold a pointer. It is all that the
 * workers need of a type while they go through the heap. layout.h makes them.
 */
#pragma once

#include "base/bits.h"
#include "types/shape.h"

/* A layout's masks have a bit for each of so many words at an object's start. */
enum {
	LAYOUT_WORDS = 15
};

enum slot_kind {
	SLOT_POINTER,
	SLOT_CODE, /* a pointer to a function or a vtable */
	SLOT_ARRAY,
	SLOT_CHOICE,
	SLOT_VIRTUAL_BASE,
	/* Propagation skips these; they only give places their names. */
	SLOT_OPAQUE, /* a pointer of no known type */
	SLOT_DATA,   /* a wide integer or raw bytes, which might hide one */
};

struct slots {
	const struct slot *at;
	uint32_t count; /* of those that propagation reads, which come first */
	uint32_t total;
};

struct slot_case {
	const struct condition *conditions; /* their offsets are from the slot's */
	unsigned condition_count;
	struct slots slots;
};

struct slot {
	enum slot_kind kind;
	bool is_loose; /* what is here may be no pointer, or a stale one */
	uint64_t offset, size;
	const struct shape *shape; /* of a pointer's target */
	const struct lead *lead;   /* may be NULL */
	const char *path;          /* ".next" */

	struct slots inner; /* of an array's first element, or of a virtual base */
	uint64_t stride;    /* an array's; how far back in the vtable a virtual base's offset is */
	bool is_flexible;
	struct number length;

	const struct slot_case *cases;
	unsigned case_count;
};

struct layout {
	struct slots slots;
	uint64_t size;
	const char *owner; /* what stands before a slot's path */
	/* Which of the first LAYOUT_WORDS words can hold a pointer, and which hold typed ones. */
	uint16_t pointer_words, typed_words;
	/* All its typed pointers are plain ones in those words. The array has their shapes' ids. */
	bool is_simple;
	uint32_t target_of_word[LAYOUT_WORDS];
	bool is_variable; /* its fields decide which others are pointers */
	bool is_flexible;
	bool is_polymorphic;
	bool is_defined;
	bool is_over_aligned;
	bool links_itself;
	bool is_link; /* it is nothing but such links: a list's head */
};

/*
 * True if at least half of a simple layout's pointer fields are among `words`, which are known to
 * point to objects, so that the others need no check.
 */
static inline bool layout_is_evident(const struct layout *layout, unsigned words)
{
	return bits_count(layout->typed_words & words) >= bits_count(layout->typed_words & ~words);
}

/* Sets the masks and the traits that the slots imply. */
void slots_summarise(struct layout *layout, const struct type *type);
