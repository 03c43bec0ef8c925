/*
 * Types for the objects that no typed pointer leads to, such as leaks. They are told from the
 * object's own bytes: a C++ vtable or a coroutine's function is proof, and otherwise exactly one
 * known type must fit.
 */
#pragma once

#include "names/typing.h"

/* Claims the unnamed objects that have such proof: the reachable ones, or the others. */
void guess_claim_by_vtable(struct typing *typing, bool reachable);

/*
 * Claims each unreachable, unnamed object whose size and pointers only one known type fits. Cycles
 * of Rc and Arc come first, as they have the most to go by (cycles.h).
 */
void guess_claim_unreachable(struct typing *typing);
