/*
 * Makes the claims that a node's pointers give rise to. It walks the slots of the node's layout,
 * and each typed pointer claims its target for the slot's shape. A container's pointer is left to
 * its rule (types/container.h).
 */
#pragma once

#include "names/typing.h"

/* `shift` is as in instance.h. */
void follow_slots(struct node *node, struct slots slots, uint64_t shift);

/* For an object that is an array: the elements in use that begin within that part of the array. */
void follow_elements(struct node *node, const struct shape *shape, struct range part);
