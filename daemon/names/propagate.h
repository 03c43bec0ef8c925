/*
 * Propagates types along the heap's pointers, breadth first. A typed pointer claims its target for
 * a shape (follow.h, claims.h). On the next level that object is judged against the claim
 * (judge.h), and if it fits, its own pointers make claims. Claims that disagree are set aside and
 * settled together between levels (disputes.h), so the result does not depend on which worker came
 * first.
 */
#pragma once

#include "names/typing.h"

/* Follows the claims made so far to their end. For the driving thread. */
void propagate_claims(struct typing *typing);
