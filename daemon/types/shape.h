/* A shape is what an object is taken for: a type in a form. Equal ones are one struct shape. */
#pragma once

#include "types/type.h"

struct shape {
	enum shape_form form;
	uint32_t offset; /* of the type in the object */
	struct type *type;
	const char *key;   /* a catalog_text(); NULL if the type and the form give it */
	const char *owner; /* a catalog_text(): the field that holds it, where that says more */
	const struct hint *path; /* the steps of hints that led to it */
	uint16_t dead_words; /* of the first LAYOUT_WORDS, those that this object does not use */
	bool may_be_sentinel;
	bool is_rest; /* of a pool, whose header is the type */

	uint32_t id;
	const struct layout *_Atomic layout;
};

enum {
	/* SHAPE_INSIDE with this offset stands for any that is as large. */
	SHAPE_FAR_INSIDE = 4096
};

/* NULL once there are too many. */
const struct shape *shape_intern(struct catalog *catalog, struct shape value);

/* The shape of the same type in another form, and at another offset. For any worker. */
const struct shape *shape_as(struct catalog *catalog, unsigned worker, const struct shape *shape,
			     enum shape_form form, uint32_t offset);

static inline bool shape_is_array(const struct shape *shape)
{
	return shape->form == SHAPE_ARRAY || shape->form == SHAPE_SPAN ||
	       shape->form == SHAPE_TABLE;
}

/* Whether it gives the object a type's name. */
static inline bool shape_is_typed(const struct shape *shape)
{
	return shape->form < SHAPE_INSIDE && (shape->key || shape->type->name);
}

/* Of a typed one. Free it with g_free(). */
char *shape_key(const struct shape *shape);

/* A total order that does not depend on when the shapes were made. */
int shape_compare(const struct shape *a, const struct shape *b);
