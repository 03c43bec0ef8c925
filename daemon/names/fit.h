/*
 * How well a type agrees with an object: with its size, and with what its pointer fields hold. Each
 * pointer field is counted for or against the type, by whether it points into mapped memory and, on
 * a closer look, to an object of the right size.
 */
#pragma once

#include "names/node.h"

struct fit {
	unsigned good;      /* pointers into objects or other memory */
	unsigned bad;       /* values that cannot be what the type says */
	unsigned confirmed; /* pointers to objects that look like what they should be */
	unsigned stray;     /* pointers where the type has none */
};

/* Looks at the node's own bytes alone, and counts `good` and `bad`. */
struct fit fit_glance(const struct node *node, const struct layout *layout, uint64_t shift);

/* Also looks at what they point to. */
struct fit fit_examine(const struct node *node, const struct layout *layout, uint64_t shift);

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
bool fit_is_zero(const uint8_t *bytes, uint64_t size);
