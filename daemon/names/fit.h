/* How well a type agrees with an object: with its size, and with what its pointer fields hold. */
#pragma once

#include "names/subject.h"

/* The requests for which the object's allocator gives exactly its size. */
struct range fit_requests(const struct heap *heap, object_id id, uint64_t size);

/* Those, and the smaller ones for which it sometimes does. */
struct range fit_requests_at_most(const struct heap *heap, object_id id, uint64_t size);

struct fit {
	unsigned good;      /* pointers into objects or other memory */
	unsigned bad;       /* values that cannot be what the type says */
	unsigned confirmed; /* pointers to objects that look like what they should be */
	unsigned stray;     /* pointers where the type has none */
};

/* Looks at the subject's own bytes alone, and counts `good` and `bad`. */
struct fit fit_glance(const struct subject *subject, const struct layout *layout, uint64_t shift);

/* Also looks at what they point to. */
struct fit fit_examine(const struct subject *subject, const struct layout *layout, uint64_t shift);

/* Real objects do have fields that were never set, so one bad value does not refute a type. */
static inline bool fit_is_plausible(struct fit fit)
{
	return fit.bad <= fit.good;
}

static inline int fit_score(struct fit fit)
{
	return (int)fit.confirmed - 2 * (int)(fit.bad + fit.stray);
}

/* Whether these bytes begin with some printable text, which ends with them or with a NUL. */
bool fit_is_text(const uint8_t *bytes, uint64_t size);
