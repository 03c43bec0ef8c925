/* A type flattened to the places that can hold a pointer. It is all that workers need of a type. */
#pragma once

#include "base/bits.h"
#include "graph/edges.h"
#include "names/shape.h"

enum slot_kind {
	SLOT_POINTER,
	SLOT_CODE, /* a pointer to a function or a vtable */
	SLOT_ARRAY,
	SLOT_CHOICE,
	SLOT_VIRTUAL_BASE,
	/* Nothing follows from these; they only give places their names. */
	SLOT_OPAQUE, /* a pointer of no known type */
	SLOT_DATA,   /* a wide integer or raw bytes, which might hide one */
};

struct slots {
	const struct slot *at;
	uint32_t count; /* of those that something follows from, which come first */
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
	/* Which of the first EDGE_WORDS words can hold a pointer, and which hold typed ones. */
	uint16_t pointer_words, typed_words;
	/* It leads on only by plain pointers in those words, to the shapes of these ids. */
	bool is_simple;
	uint32_t target_of_word[EDGE_WORDS];
	bool is_variable; /* its fields decide which others are pointers */
	bool is_flexible;
	bool is_polymorphic;
	bool is_defined;
	bool is_over_aligned;
	bool links_itself;
	bool is_link; /* it is nothing but such links: a list's head */
};

/* For the driving thread, and within questions. */
const struct layout *layout_compile(struct catalog *catalog, struct type *type, const char *owner,
				    const struct hint *path);
const struct layout *layout_prepare(struct catalog *catalog, const struct shape *shape);

const struct layout *layout_ask(struct catalog *catalog, unsigned worker,
				const struct shape *shape);

/* For any worker. */
static inline const struct layout *layout_of(struct catalog *catalog, unsigned worker,
					     const struct shape *shape)
{
	const struct layout *layout = shape->layout;
	return G_LIKELY(layout) ? layout : layout_ask(catalog, worker, shape);
}

/* For a simple one: with edges from these words, it is plausible whatever the others hold. */
static inline bool layout_is_evident(const struct layout *layout, unsigned words)
{
	return bits_count(layout->typed_words & words) >= bits_count(layout->typed_words & ~words);
}

/* Sets the masks and the traits that the slots imply. */
void layout_summarise(struct layout *layout, const struct type *type);
