/*
 * Tests a type against a whole lost structure. One object seldom tells Rust's boxes apart, as many
 * have its size and a pointer in the same place. So this supposes the type, follows the pointers as
 * propagation would, and sees whether all that they reach fits and leads back to the start.
 */
#pragma once

#include "names/typing.h"

/*
 * How many pointers the type explains if the object is in a cycle as that; 0 if it is not, or if
 * anything contradicts it. Only the first few objects of a long ring are tried. It claims nothing.
 */
unsigned cycles_explain(struct typing_worker *local, object_id id, const struct shape *shape);

/* False for an Rc's or an Arc's box whose first two words cannot be its counts. */
bool cycles_has_counts(const struct node *node, const struct shape *shape);
